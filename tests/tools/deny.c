/*
 * deny FEATURE[,FEATURE...] COMMAND...
 *
 * Runs a command as if on an older kernel or in a container, with a seccomp filter on that command
 * alone. A new kernel would otherwise hide every fallback.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct feature {
	const char *name;
	unsigned call;
	unsigned argument; /* with `value`, narrows it to one option of the call */
	unsigned value;
	unsigned error;
};

static const struct feature features[] = {
	{ "io_uring_setup", SYS_io_uring_setup, 0, 0, EPERM },
	{ "io_uring_enter", SYS_io_uring_enter, 0, 0, ENOSYS },
	{ "epoll", SYS_epoll_create1, 0, 0, ENOSYS },
	{ "perf", SYS_perf_event_open, 0, 0, EACCES },
	{ "peer_pidfd", SYS_getsockopt, 2, 77, ENOPROTOOPT },
	{ "pidfd_info", SYS_ioctl, 1, 0xc040ff0b, ENOTTY },
	{ "map_query", SYS_ioctl, 1, 0xc0686611, ENOTTY },
	{ "memfd", SYS_memfd_create, 0, 0, EPERM },
	{ "fadvise", SYS_fadvise64, 0, 0, ENOSYS },
	{ "populate", SYS_madvise, 2, MADV_POPULATE_READ, EINVAL },
	{ "writable_code", SYS_mprotect, 2, PROT_READ | PROT_WRITE | PROT_EXEC, EACCES },
	{ "armed_copies", SYS_mmap, 3, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, EACCES },
	{ "jumps_through_proc", SYS_pwrite64, 2, 5, EIO },
	{ "flock", SYS_flock, 0, 0, ENOLCK },
	{ "range_locks", SYS_fcntl, 1, F_OFD_GETLK, ENOLCK },
	{ "unnamed_files", SYS_openat, 2, O_WRONLY | O_TMPFILE | O_CLOEXEC, EOPNOTSUPP },
	{ "ptrace", SYS_ptrace, 0, 0, EPERM },
	{ "userfaultfd", SYS_userfaultfd, 0, 0, EPERM },
	{ "nowait", SYS_preadv2, 0, 0, EOPNOTSUPP },
	{ "clone", SYS_clone, 0, 0, EAGAIN },
	{ "connect", SYS_connect, 0, 0, ECONNREFUSED },
};

static void deny(const struct feature *feature)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, feature->call, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args) + sizeof(long) * feature->argument),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, feature->value, 0, feature->value ? 1 : 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | feature->error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ sizeof(filter) / sizeof(*filter), filter }))
		err(1, "seccomp");
}

int main(int count, char **arguments)
{
	const struct feature *const end = features + sizeof(features) / sizeof(*features);

	if (count < 3)
		errx(2, "usage: deny FEATURE[,FEATURE...] COMMAND...");
	for (const char *name; (name = strsep(&arguments[1], ","));) {
		const struct feature *feature = features;

		while (feature < end && strcmp(feature->name, name) != 0)
			feature++;
		if (feature == end)
			errx(2, "unknown feature %s", name);
		deny(feature);
		/* A sanitized onset needs it to look for leaks. */
		if (feature->call == SYS_ptrace)
			setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
	}
	execvp(arguments[2], arguments + 2);
	err(127, "%s", arguments[2]);
}
