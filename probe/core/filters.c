#include "probe/core/filters.h"

#include "probe/core/readable.h"
#include "shm/os/sys.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>

#define OWN_ARCH (SYS_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE)

/*
 * A test checks that these lists have every call in the probe's sources. They need no SYS_execve,
 * which the probe makes only in place of the program's.
 */
static const uint16_t needed_calls[] = {
	SYS_clock_gettime, SYS_close,	   SYS_faccessat,      SYS_fcntl,	SYS_fstat,
	SYS_getcwd,	   SYS_geteuid,	   SYS_getgid,	       SYS_getpid,	SYS_getppid,
	SYS_getrusage,	   SYS_gettid,	   SYS_getuid,	       SYS_mmap,	SYS_mremap,
	SYS_munmap,	   SYS_nanosleep,  SYS_newfstatat,     SYS_openat,	SYS_pread64,
	SYS_read,	   SYS_readlinkat, SYS_rt_sigprocmask, SYS_sched_yield, SYS_madvise,
#ifdef SYS_open
	SYS_open, /* by which an injected probe is loaded */
#endif
};
static const uint16_t fallible_calls[] = {
	SYS_ioctl,	     SYS_mlockall,	SYS_mprotect,
	SYS_perf_event_open, SYS_pkey_mprotect, SYS_pwrite64,
	SYS_pidfd_open,	     SYS_fgetxattr,	SYS_brk,
};
static const uint16_t socket_calls[] = {
	SYS_socket, SYS_connect, SYS_getsockopt, SYS_sendmsg, SYS_recvmsg, SYS_ppoll,
};

/* What the accumulator holds at an instruction. Where ways meet, `|` gives what holds for all. */
enum content {
	NOT_REACHED,
	HOLDS_NUMBER,
	HOLDS_ARCH,
	HOLDS_ANYTHING,
};

/* Jumps only go forward, so one pass follows every way that some arguments could take. */
struct walk {
	uint32_t number, length;
	uint8_t contents[BPF_MAXINSNS / 4];
};

static enum content content_at(const struct walk *walk, uint32_t index)
{
	return walk->contents[index / 4] >> index % 4 * 2 & HOLDS_ANYTHING;
}

/* The kernel refuses a filter that jumps beyond its end. */
static void reach(struct walk *walk, uint64_t index, enum content content)
{
	if (index < walk->length)
		walk->contents[index / 4] |= (uint8_t)(content << index % 4 * 2);
}

static bool is_taken(const struct sock_filter *jump, uint32_t value)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return value == jump->k;
	case BPF_JGT:
		return value > jump->k;
	case BPF_JGE:
		return value >= jump->k;
	default:
		return value & jump->k;
	}
}

static void follow_jump(struct walk *walk, const struct sock_filter *jump, uint64_t next,
			enum content content)
{
	if (BPF_OP(jump->code) == BPF_JA) {
		reach(walk, next + jump->k, content);
	} else if (content == HOLDS_ANYTHING || BPF_SRC(jump->code) == BPF_X) {
		reach(walk, next + jump->jt, content);
		reach(walk, next + jump->jf, content);
	} else {
		const uint32_t value = content == HOLDS_NUMBER ? walk->number : OWN_ARCH;

		reach(walk, next + (is_taken(jump, value) ? jump->jt : jump->jf), content);
	}
}

static enum content content_after(const struct sock_filter *step)
{
	if (step->code != (BPF_LD | BPF_W | BPF_ABS))
		return HOLDS_ANYTHING;
	return step->k == offsetof(struct seccomp_data, nr)	? HOLDS_NUMBER
	       : step->k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCH
								: HOLDS_ANYTHING;
}

static bool is_bearable(const struct sock_filter *verdict, bool may_fail)
{
	const uint32_t action = verdict->k & SECCOMP_RET_ACTION_FULL;

	/* An error of 0 would pass for a success. */
	return BPF_RVAL(verdict->code) == BPF_K &&
	       (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
		(may_fail && action == SECCOMP_RET_ERRNO && verdict->k & SECCOMP_RET_DATA));
}

static bool spares_call(const struct sock_fprog *filter, uint32_t number, bool may_fail)
{
	struct walk walk = { number, filter->len, { HOLDS_ANYTHING } };

	for (uint32_t index = 0; index < walk.length; index++) {
		const struct sock_filter *step = &filter->filter[index];
		const enum content content = content_at(&walk, index);

		if (!content)
			continue;
		/* A division by zero kills. */
		if (step->code == (BPF_ALU | BPF_DIV | BPF_X) ||
		    (BPF_CLASS(step->code) == BPF_RET && !is_bearable(step, may_fail)))
			return false;
		if (BPF_CLASS(step->code) == BPF_JMP)
			follow_jump(&walk, step, index + 1, content);
		else if (BPF_CLASS(step->code) != BPF_RET)
			reach(&walk, index + 1, content_after(step));
	}
	return true;
}

static bool spares_calls(const struct sock_fprog *filter, const uint16_t *numbers, size_t size,
			 bool may_fail)
{
	for (size_t index = 0; index < size / sizeof(*numbers); index++)
		if (!spares_call(filter, numbers[index], may_fail))
			return false;
	return true;
}

enum filter_effect filter_find_effect(const struct sock_fprog *filter)
{
	/* The kernel refuses these. */
	if (!memory_is_readable(filter, sizeof(*filter)) || filter->len > BPF_MAXINSNS ||
	    !memory_is_readable(filter->filter, filter->len * sizeof(*filter->filter)))
		return FILTER_SPARES_PROBE;
	if (!spares_calls(filter, needed_calls, sizeof(needed_calls), false) ||
	    !spares_calls(filter, fallible_calls, sizeof(fallible_calls), true))
		return FILTER_FORBIDS_PROBE;
	return spares_calls(filter, socket_calls, sizeof(socket_calls), false)
		       ? FILTER_SPARES_PROBE
		       : FILTER_FORBIDS_SOCKETS;
}
