#include "collector/waits/descriptors.h"

#include "collector/os/process_facts.h"
#include "shm/os/sys.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	/* These bound the time of one look. Past them, anyone may end the wait. */
	MAX_AWAITED = 32,
	MAX_SEARCHED_FDS = 2000,
};

struct fd_file {
	char text[64];
};

/* A pipe or a locked file, by the text of its link. */
struct sought {
	char *link;
	enum descriptor_use use;
	bool is_held;
};

struct survey {
	const struct blocked_thread *thread;
	struct wait_description *description;
	struct sought *sought; /* an array */
	bool has_outside_end;  /* something outside the recording may end the wait */
	bool has_unknown_end;  /* so may a process that is no partner */
	bool has_timer;
	int subject_rank;
};

static struct fd_file fd_file(int pid, const char *folder, int fd)
{
	struct fd_file path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s/%d", pid, folder, fd);
	return path;
}

static void read_link(int pid, int fd, char link[PATH_MAX])
{
	const ssize_t length = readlink(fd_file(pid, "fd", fd).text, link, PATH_MAX - 1);

	link[length > 0 ? length : 0] = '\0';
}

void descriptor_name(int pid, int fd, struct wait_description *description)
{
	read_link(pid, fd, description->subject);
}

/* Of several descriptors, the one that says most names the wait. */
enum subject_rank {
	RANK_ANONYMOUS = 1,
	RANK_PIPE,
	RANK_PATH,
	RANK_PEER,
};

static void offer_subject(struct survey *survey, const char *name, enum subject_rank rank)
{
	if ((int)rank <= survey->subject_rank)
		return;
	survey->subject_rank = rank;
	snprintf(survey->description->subject, sizeof(survey->description->subject), "%s", name);
}

static bool is_recorded(const struct survey *survey, int pid)
{
	array_each(known, survey->thread->pids)
		if (*known == pid)
			return true;
	return false;
}

static void take_local_peer(struct survey *survey, int socket, const struct sockaddr_un *address)
{
	struct ucred peer = { 0 };
	char name[sizeof(address->sun_path) + 2];
	const bool is_abstract = !address->sun_path[0];

	snprintf(name, sizeof(name), "%s%.*s", is_abstract ? "@" : "",
		 (int)sizeof(address->sun_path) - 1, address->sun_path + is_abstract);
	if (strcmp(name, "@") != 0)
		offer_subject(survey, name, RANK_PEER);
	/* For a pair, this is the process that made it. A listening socket names its own. */
	getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	if (is_recorded(survey, peer.pid))
		wait_add_partner(&survey->description->facts, peer.pid);
	else
		survey->has_outside_end = true;
}

static void take_network_peer(struct survey *survey, const struct sockaddr *address, socklen_t size)
{
	char host[INET6_ADDRSTRLEN + 32], port[8], name[sizeof(host) + sizeof(port) + 4];

	survey->has_outside_end = true;
	if (getnameinfo(address, size, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		return;
	snprintf(name, sizeof(name), address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host,
		 port);
	offer_subject(survey, name, RANK_PEER);
	survey->has_unknown_end |= !strncmp(host, "127.", 4) || !strcmp(host, "::1") ||
				   !strncmp(host, "::ffff:127.", 11);
}

/* Asks a duplicate of the socket, which Docker's default profile does not allow. */
static void take_socket(struct survey *survey, int fd)
{
	const int pidfd = pidfd_of_pid(survey->thread->id.pid);
	const int socket = pidfd < 0 ? -1 : (int)SYS(SYS_pidfd_getfd, pidfd, fd, 0);
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);

	if (socket < 0 || getpeername(socket, (struct sockaddr *)&address, &size))
		survey->has_outside_end = survey->has_unknown_end = true;
	else if (address.ss_family == AF_UNIX)
		take_local_peer(survey, socket, (const struct sockaddr_un *)&address);
	else
		take_network_peer(survey, (const struct sockaddr *)&address, size);
	sys_close(socket);
	sys_close(pidfd);
}

static bool is_pipe(int pid, int fd)
{
	struct stat file;

	return !stat(fd_file(pid, "fd", fd).text, &file) && S_ISFIFO(file.st_mode);
}

static void take_descriptor(struct survey *survey, struct awaited_fd awaited)
{
	const int pid = survey->thread->id.pid;
	char link[PATH_MAX];

	read_link(pid, awaited.fd, link);
	offer_subject(survey, link,
		      *link == '/'			 ? RANK_PATH
		      : strncmp(link, "anon_inode:", 11) ? RANK_PIPE
							 : RANK_ANONYMOUS);
	if (awaited.use == USE_LOCK || is_pipe(pid, awaited.fd))
		arrput(survey->sought,
		       ((struct sought){ memory_copy(link, strlen(link)), awaited.use, false }));
	else if (!strncmp(link, "socket:", 7))
		take_socket(survey, awaited.fd);
	else if (!strcmp(link, "anon_inode:[timerfd]"))
		survey->has_timer = true;
	else if (strstr(link, "[eventfd]") || strstr(link, "[signalfd]") || strstr(link, "[pidfd]"))
		wait_add_partner(&survey->description->facts, pid);
	else
		survey->has_outside_end = true;
}

/* A link's mode shows whether the descriptor is open for reading and for writing. */
static bool is_other_end(int pid, int fd, enum descriptor_use use)
{
	struct stat link;
	char info[512];

	if (use == USE_LOCK)
		return read_small_file(fd_file(pid, "fdinfo", fd).text, info, sizeof(info)) &&
		       strstr(info, "\nlock:");
	return !lstat(fd_file(pid, "fd", fd).text, &link) &&
	       link.st_mode & (use == USE_READ ? S_IWUSR : S_IRUSR);
}

static size_t search_process(struct survey *survey, int pid)
{
	int *fds = process_list_numbers(pid, "fd");
	const size_t count = arrlenu(fds);
	char link[PATH_MAX];

	for (size_t index = 0; index < count && index < MAX_SEARCHED_FDS; index++) {
		read_link(pid, fds[index], link);
		array_each(sought, survey->sought) {
			if (strcmp(link, sought->link) != 0 ||
			    !is_other_end(pid, fds[index], sought->use))
				continue;
			sought->is_held = true;
			wait_add_partner(&survey->description->facts, pid);
		}
	}
	arrfree(fds);
	return count;
}

static void find_holders(struct survey *survey)
{
	const int *pids = survey->thread->pids;
	size_t searched = 0;

	for (size_t index = arrlenu(pids);
	     survey->sought && index-- && searched < MAX_SEARCHED_FDS;)
		searched += search_process(survey, pids[index]);
	survey->has_unknown_end |= searched >= MAX_SEARCHED_FDS;
	array_each(sought, survey->sought) {
		survey->has_outside_end |= !sought->is_held;
		free(sought->link);
	}
	arrfree(survey->sought);
}

void descriptors_describe(const struct blocked_thread *thread, const struct awaited_fd *fds,
			  struct wait_description *description)
{
	struct survey survey = { thread, description,
				 .has_unknown_end = arrlen(fds) > MAX_AWAITED };
	struct wait_facts *facts = &description->facts;

	for (size_t index = 0; index < arrlenu(fds) && index < MAX_AWAITED; index++)
		take_descriptor(&survey, fds[index]);
	find_holders(&survey);
	if (survey.has_unknown_end || facts->waker == WAKER_ANYONE) {
		facts->waker = WAKER_ANYONE;
		facts->partner_count = 0;
	} else if (facts->partner_count) {
		facts->waker =
			survey.has_outside_end || survey.has_timer ? WAKER_ANYONE : WAKER_PARTNER;
	} else if (survey.has_timer && !survey.has_outside_end) {
		facts->state = THREAD_SLEEPING;
	}
}

/* Each has a line "tfd: FD events: MASK ...". */
struct awaited_fd *descriptors_of_epoll(int pid, int fd)
{
	struct awaited_fd *fds = NULL;
	char info[8192], *next = info;

	read_small_file(fd_file(pid, "fdinfo", fd).text, info, sizeof(info));
	while ((next = strstr(next, "tfd:"))) {
		const int watched = (int)strtol(next + strlen("tfd:"), &next, 10);
		const char *mask = strchr(next, ':');
		const bool is_read = !mask || strtoul(mask + 1, NULL, 16) & EPOLLIN;

		arrput(fds, ((struct awaited_fd){ watched, is_read ? USE_READ : USE_WRITE }));
	}
	return fds;
}
