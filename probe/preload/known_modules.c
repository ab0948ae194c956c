#include "probe/preload/known_modules.h"

#include "probe/core/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

/*
 * A debugger stops a process to set its breakpoints, which counts as a voluntary switch. Most have
 * had none at their start. A kernel that counts no faults, as gVisor, is not believed.
 */
static bool has_never_stopped(void)
{
	struct rusage usage = { 0 };

	return !SYS(SYS_getrusage, RUSAGE_SELF, &usage) && usage.ru_minflt && !usage.ru_nvcsw;
}

static bool has_no_tracer(void)
{
	static const char untraced[] = "\nTracerPid:\t0\n";
	const long fd = SYS(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
	char status[320] = { 0 };
	const long size = fd < 0 ? fd : SYS(SYS_read, fd, status, sizeof(status));

	sys_close(fd);
	for (long place = 0; place + (long)strlen(untraced) <= size; place++)
		if (status[place] == '\n' && !memcmp(status + place, untraced, strlen(untraced)))
			return true;
	return false;
}

/* Answers lead to code, so only those of our own user's collector count. */
static bool is_ours(int pool)
{
	struct stat file = { 0 };

	return !SYS(SYS_fstat, pool, &file) && file.st_uid == SYS(SYS_geteuid);
}

void known_modules_open(struct known_modules *known)
{
	const struct handover *handover = recorder_handover();
	const int pool = handover_reopen_pool(handover);

	*known = (struct known_modules){ { pool, &handover->config, handover->session.secret },
					 -1,
					 { .fd = -1 } };
	/* A copy would erase a debugger's breakpoints. */
	if (pool >= 0 && is_ours(pool) && (has_never_stopped() || has_no_tracer()))
		known->mappings = mappings_open("/proc/self/maps");
}

void known_modules_close(struct known_modules *known)
{
	sys_close(known->table.pool_fd);
	mappings_close(&known->mappings);
	sys_close(known->cache);
}

/* By way of the collector's own descriptor, which means the same in any mount namespace. */
static int open_copy(struct known_modules *known, const struct answer *answer)
{
	struct stat file = { 0 };
	long fd;

	if (known->cache < 0)
		known->cache = handover_open_collector_fd(recorder_handover(), answer->cache_fd,
							  O_PATH | O_DIRECTORY);
	fd = known->cache < 0 ? -1
			      : SYS(SYS_openat, known->cache, answer->copy_name,
				    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	/* The cache may have been trimmed or rebuilt since. */
	if (fd >= 0 && !SYS(SYS_fstat, fd, &file) && answer_stamp(&file) == answer->copy)
		return (int)fd;
	sys_close(fd);
	return -1;
}

bool known_modules_find(struct known_modules *known, const struct module_request *request,
			struct reply *reply, int *copy_fd)
{
	struct stat file = { 0 };
	struct mapping mapping;
	struct answer_key key;
	struct answer answer;

	if (!mappings_find(&known->mappings, request->mapped_at, &mapping) ||
	    *mapping.path != '/' || SYS(SYS_newfstatat, AT_FDCWD, mapping.path, &file, 0))
		return false;
	/*
	 * The path may lead to another file by now. The key joins that file to the inode that is
	 * mapped, and the collector publishes only pairs that it has found to be one file.
	 */
	key = answer_key_of(&file, mapping.path, mapping.inode, request);
	if (!answer_find(&known->table, &key, &answer))
		return false;
	*reply = answer.reply;
	*copy_fd = *answer.copy_name ? open_copy(known, &answer) : -1;
	return *copy_fd >= 0 || !*answer.copy_name;
}
