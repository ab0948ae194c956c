#include "collector/os/process_facts.h"

#include "formats/base/containers.h"
#include "shm/os/sys.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Newer than the kernel headers of the oldest systems that build onset. */
enum {
	PEER_PIDFD_OPTION = 77, /* SO_PEERPIDFD, Linux 6.5 */
	INFO_HAS_EXIT = 1 << 3, /* PIDFD_INFO_EXIT, Linux 6.15 */
};

struct pidfd_facts {
	uint64_t mask;
	uint64_t cgroup;
	uint32_t ids[11];
	int32_t exit_status;
};

#define GET_PIDFD_FACTS _IOWR(0xff, 11, struct pidfd_facts) /* PIDFD_GET_INFO, Linux 6.13 */

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_CHILDREN_MINOR_FAULTS = 11,
	STAT_MAJOR_FAULTS = 12,
	STAT_CHILDREN_MAJOR_FAULTS = 13,
	STAT_CHILDREN_USER_TIME = 16,
	STAT_CHILDREN_SYSTEM_TIME = 17,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	STAT_EXIT_SIGNAL = 38,
	STAT_ENVIRONMENT_END = 51,
	STAT_EXIT_CODE = 52,
};

/* In STAT_FLAGS. */
enum {
	TASK_IS_EXITING = 0x4, /* PF_EXITING */
	TASK_IS_FORK = 0x40,   /* PF_FORKNOEXEC */
};

struct proc_path {
	char text[48];
};

static struct proc_path proc_path(int pid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
	return path;
}

bool read_small_file(const char *path, char *text, size_t size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	sys_close(fd);
	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

int pidfd_of_pid(int pid)
{
	const int pidfd = (int)SYS(SYS_pidfd_open, pid, 0);

	return pidfd == -EINVAL || pidfd == -ENOENT ? -ESRCH : pidfd;
}

int pidfd_of_peer(int socket)
{
	int pidfd;
	socklen_t size = sizeof(pidfd);

	if (!getsockopt(socket, SOL_SOCKET, PEER_PIDFD_OPTION, &pidfd, &size))
		return pidfd;
	return errno == EINVAL ? -ESRCH : -errno;
}

bool pidfd_has_ended(int pidfd)
{
	struct pollfd ended = { .fd = pidfd, .events = POLLIN };

	return poll(&ended, 1, 0) > 0;
}

bool pidfds_may_match(int first, int second)
{
	struct stat a, b;

	return fstat(first, &a) || fstat(second, &b) || a.st_ino == b.st_ino;
}

int pidfd_signal(int pidfd, int signal)
{
	return (int)SYS(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}

static const char *stat_field(const char *line, int number)
{
	/* The second field is the program's name, which may hold spaces and brackets. */
	const char *field = strrchr(line, ')');

	for (int at = 2; field && at < number; at++)
		field = strchr(field + 1, ' ');
	return field ? field + 1 : NULL;
}

static bool status_after_reaping(int pidfd, int *status)
{
	struct pidfd_facts facts = { .mask = INFO_HAS_EXIT };

	if (ioctl(pidfd, GET_PIDFD_FACTS, &facts) || !(facts.mask & INFO_HAS_EXIT))
		return false;
	*status = facts.exit_status;
	return true;
}

static bool status_of_zombie(int pid, int pidfd, int *status)
{
	char line[1536], target[64];
	const char *code;

	if (!read_small_file(proc_path(pid, "stat").text, line, sizeof(line)) ||
	    !(code = stat_field(line, STAT_EXIT_CODE)) || *stat_field(line, STAT_STATE) != 'Z')
		return false;
	*status = (int)strtol(code, NULL, 10);
	/* The field also reads 0 without the right to inspect the process. This link then fails. */
	if (!*status && readlink(proc_path(pid, "ns/user").text, target, sizeof(target)) < 0)
		return false;
	/* Had it been reaped meanwhile, the pid could be another's. */
	return pidfd_signal(pidfd, 0) != -ESRCH;
}

/* The process may be reaped while we look at its zombie, so the pidfd is asked again. */
bool process_exit_status(int pid, int pidfd, int *status)
{
	return status_after_reaping(pidfd, status) || status_of_zombie(pid, pidfd, status) ||
	       status_after_reaping(pidfd, status);
}

int process_parent(int pid)
{
	char line[256];
	const char *field;

	read_small_file(proc_path(pid, "stat").text, line, sizeof(line));
	field = stat_field(line, STAT_PARENT);
	return field ? (int)strtol(field, NULL, 10) : 0;
}

int process_of_thread(int thread)
{
	uint64_t pid = 0;

	process_read_number(thread, "status", "Tgid:", &pid);
	return (int)pid;
}

static uint64_t stat_number(const char *line, int number)
{
	return strtoull(stat_field(line, number), NULL, 10);
}

bool process_stat_read(int pid, struct process_stat *stat)
{
	char line[1536];
	const char *name;

	if (!read_small_file(proc_path(pid, "stat").text, line, sizeof(line)) ||
	    !stat_field(line, STAT_ENVIRONMENT_END) || !(name = strchr(line, '(')))
		return false;
	*stat = (struct process_stat){
		.pid = pid,
		.parent = (int)stat_number(line, STAT_PARENT),
		.state = *stat_field(line, STAT_STATE),
		.is_exiting = stat_number(line, STAT_FLAGS) & TASK_IS_EXITING,
		.is_fork = stat_number(line, STAT_FLAGS) & TASK_IS_FORK,
		.environment_end = stat_number(line, STAT_ENVIRONMENT_END),
		.exit_signal = (int)stat_number(line, STAT_EXIT_SIGNAL),
		.threads = stat_number(line, STAT_THREADS),
		.start_ticks = stat_number(line, STAT_START_TIME),
		.minor_faults = stat_number(line, STAT_MINOR_FAULTS),
		.major_faults = stat_number(line, STAT_MAJOR_FAULTS),
		.children_minor_faults = stat_number(line, STAT_CHILDREN_MINOR_FAULTS),
		.children_major_faults = stat_number(line, STAT_CHILDREN_MAJOR_FAULTS),
		.children_user_ticks = stat_number(line, STAT_CHILDREN_USER_TIME),
		.children_system_ticks = stat_number(line, STAT_CHILDREN_SYSTEM_TIME),
	};
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(strrchr(line, ')') - name - 1),
		 name + 1);
	return true;
}

static char *find_entry(int pid, const char *name, int delimiter, const char *prefix)
{
	FILE *file = fopen(proc_path(pid, name).text, "re");
	bool found = false;
	char *entry = NULL;
	size_t size = 0;

	while (file && !found && getdelim(&entry, &size, delimiter, file) > 0)
		found = !strncmp(entry, prefix, strlen(prefix));
	if (file)
		fclose(file);
	if (found)
		return entry;
	free(entry);
	return NULL;
}

bool process_read_number(int pid, const char *file, const char *label, uint64_t *number)
{
	char *line = find_entry(pid, file, '\n', label);

	if (!line)
		return false;
	*number = strtoull(line + strlen(label), NULL, 10);
	free(line);
	return true;
}

char *process_environment_entry(int pid, const char *prefix)
{
	return find_entry(pid, "environ", '\0', prefix);
}

char *process_exe(int pid)
{
	char path[PATH_MAX];
	const ssize_t length = readlink(proc_path(pid, "exe").text, path, sizeof(path));

	return length > 0 ? strndup(path, (size_t)length) : NULL;
}

/* Returns an array that ends with a NUL, or NULL for an empty file. */
static char *read_whole_file(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text = NULL, part[4096];
	ssize_t length = 0;

	while (fd >= 0 && (length = read(fd, part, sizeof(part))) > 0)
		memcpy(arraddnptr(text, length), part, (size_t)length);
	sys_close(fd);
	if (length < 0)
		arrfree(text);
	if (text && arrlast(text))
		arrput(text, '\0');
	return text;
}

char *process_arguments(int pid)
{
	return read_whole_file(proc_path(pid, "cmdline").text);
}

static int *list_numbers(const char *folder)
{
	DIR *listing = opendir(folder);
	int *numbers = NULL;

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (isdigit(*entry->d_name))
			arrput(numbers, (int)strtol(entry->d_name, NULL, 10));
	if (listing)
		closedir(listing);
	return numbers;
}

int *process_list_all(void)
{
	return list_numbers("/proc");
}

int *process_list_numbers(int pid, const char *folder)
{
	return list_numbers(proc_path(pid, folder).text);
}

int *process_children(int pid)
{
	int *threads = process_list_numbers(pid, "task"), *children = NULL;

	array_each(thread, threads) {
		char name[sizeof("task/-2147483648/children")];
		char *list;
		int child;

		snprintf(name, sizeof(name), "task/%d/children", *thread);
		list = read_whole_file(proc_path(pid, name).text);
		for (char *next = list; next && (child = (int)strtol(next, &next, 10));)
			arrput(children, child);
		arrfree(list);
	}
	arrfree(threads);
	return children;
}

static bool is_traced(int pid)
{
	static const char label[] = "\nTracerPid:";
	char status[512];
	const char *line;

	read_small_file(proc_path(pid, "status").text, status, sizeof(status));
	line = strstr(status, label);
	return line && strtol(line + strlen(label), NULL, 10);
}

void process_view_open(struct process_view *view)
{
	if (view->is_open)
		return;
	view->is_open = true;
	view->is_traced = is_traced(view->pid);
	view->maps = mappings_open(proc_path(view->pid, "maps").text);
}

void process_view_close(struct process_view *view)
{
	if (view->is_open)
		mappings_close(&view->maps);
	*view = (struct process_view){ .pid = view->pid };
}

bool process_view_inode(struct process_view *view, uint64_t address, uint64_t *inode)
{
	struct mapping mapping;

	if (!mappings_find(&view->maps, address, &mapping))
		return false;
	*inode = mapping.inode;
	return true;
}

bool file_maps_as_inode(int fd, uint64_t inode)
{
	void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	struct mappings own;
	struct mapping shown;
	bool is_same;

	if (mapping == MAP_FAILED)
		return false;
	own = mappings_open("/proc/self/maps");
	is_same = mappings_find(&own, (uint64_t)mapping, &shown) && shown.inode == inode;
	mappings_close(&own);
	munmap(mapping, 1);
	return is_same;
}
