#include "collector/prefetch/conflicts.h"

#include "collector/os/process_facts.h"
#include "shm/os/base_name.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Returns 0 or a negative errno. A read ends early where the thread's memory does. */
static int read_path(int thread, uint64_t address, char path[PATH_MAX])
{
	char memory[32];
	long fd, size;

	snprintf(memory, sizeof(memory), "/proc/%d/mem", thread);
	fd = SYS(SYS_openat, AT_FDCWD, memory, O_RDONLY | O_CLOEXEC);
	size = fd < 0 ? fd : SYS(SYS_pread64, fd, path, PATH_MAX - 1, address);
	sys_close(fd);
	path[size > 0 ? size : 0] = '\0';
	return size < 0 ? (int)size : 0;
}

static bool gains_privilege(int thread, int folder_fd, const char *path)
{
	uint64_t user = 0, group = 0;
	char seen[PATH_MAX + 64];
	struct stat file;

	if (*path == '/')
		snprintf(seen, sizeof(seen), "/proc/%d/root%s", thread, path);
	else if (folder_fd == AT_FDCWD)
		snprintf(seen, sizeof(seen), "/proc/%d/cwd/%s", thread, path);
	else
		snprintf(seen, sizeof(seen), "/proc/%d/fd/%d%s%s", thread, folder_fd,
			 *path ? "/" : "", path);
	if (stat(seen, &file) || !S_ISREG(file.st_mode))
		return false;
	process_read_number(thread, "status", "Uid:", &user);
	process_read_number(thread, "status", "Gid:", &group);
	return (file.st_mode & S_ISUID && file.st_uid != user) ||
	       (file.st_mode & S_ISGID && file.st_gid != group) ||
	       (user && getxattr(seen, "security.capability", NULL, 0) > 0);
}

static int let_caller_go(const struct file_call *call, struct file_use *use, enum blind_spot spot,
			 const char *name)
{
	file_use_add_blind_spot(use, spot, call->thread, name);
	return call->thread;
}

/* The kernel would withhold the rights of a setuid program. */
static int judge_exec(const struct file_call *call, int folder_fd, uint64_t address,
		      struct file_use *use)
{
	char path[PATH_MAX];

	if (read_path(call->thread, address, path) == -EACCES)
		return let_caller_go(call, use, BLIND_TO_HIDDEN, NULL);
	return gains_privilege(call->thread, folder_fd, path)
		       ? let_caller_go(call, use, BLIND_TO_PRIVILEGED,
				       *path ? base_name(path) : NULL)
		       : 0;
}

int conflict_find(const struct file_call *call, struct file_use *use)
{
	const uint64_t *arguments = call->arguments;

	/* Its calls have other numbers, so none of the rest would be noticed. */
	if (!call->is_native)
		return let_caller_go(call, use, BLIND_TO_32_BITS, NULL);
	switch (call->number) {
	case SYS_execve:
		return judge_exec(call, AT_FDCWD, arguments[0], use);
	case SYS_execveat:
		return judge_exec(call, (int)arguments[0], arguments[1], use);
	/* A thread can have only one tracer. */
	case SYS_ptrace:
		if (arguments[0] == PTRACE_TRACEME)
			return let_caller_go(call, use, BLIND_TO_DEBUGGED, NULL);
		if (arguments[0] != PTRACE_ATTACH && arguments[0] != PTRACE_SEIZE)
			return 0;
		/* No process can trace itself. strace tries, to learn what the kernel offers. */
		return process_of_thread((int)arguments[1]) == process_of_thread(call->thread)
			       ? 0
			       : (int)arguments[1];
	/* LeakSanitizer attaches from such a child, whose own calls cannot be seen. */
	case SYS_clone:
		return arguments[0] & CLONE_UNTRACED
			       ? let_caller_go(call, use, BLIND_TO_DEBUGGED, NULL)
			       : 0;
	default:
		return 0;
	}
}
