#include "collector/waits/wait_description.h"

#include "collector/os/process_facts.h"
#include "collector/waits/descriptors.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"

#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
	MAX_POLLED = 64, /* more than descriptors_describe looks at */
	JOIN_STATES = 4, /* see find_thread_with_state */
};

/* What a call's arguments say of its wait. */
enum call_form {
	FORM_OTHER,
	FORM_MEMORY, /* it waits for other threads inside the kernel, and never for the disk */
	FORM_SLEEP,
	FORM_CHILD, /* or a signal, which is how shells wait for theirs */
	FORM_READ,
	FORM_WRITE,
	FORM_LOCK,
	FORM_FILE, /* it has a descriptor, and waits for the device */
	FORM_PATH,
	FORM_PATH_AT,
	FORM_FUTEX,
	FORM_POLL,
	FORM_SELECT,
	FORM_EPOLL,
};

enum timeout_form {
	TIMEOUT_NONE,
	TIMEOUT_MILLISECONDS,
	TIMEOUT_TIMESPEC,
	TIMEOUT_TIMEVAL,
};

struct known_call {
	long number;
	const char *name;
	enum call_form form;
	enum timeout_form timeout_form;
	uint8_t timeout_argument;
};

#define CALL(call, ...)                                                                            \
	{                                                                                          \
		SYS_##call, #call, .form = __VA_ARGS__                                             \
	}

static const struct known_call known_calls[] = {
	CALL(nanosleep, FORM_SLEEP),
	CALL(clock_nanosleep, FORM_SLEEP),
	CALL(wait4, FORM_CHILD),
	CALL(waitid, FORM_CHILD),
	CALL(clone, FORM_CHILD),
	CALL(clone3, FORM_CHILD),
	CALL(rt_sigsuspend, FORM_CHILD),
	CALL(rt_sigtimedwait, FORM_CHILD, TIMEOUT_TIMESPEC, 2),
	CALL(read, FORM_READ),
	CALL(readv, FORM_READ),
	CALL(recvfrom, FORM_READ),
	CALL(recvmsg, FORM_READ),
	CALL(recvmmsg, FORM_READ),
	CALL(accept, FORM_READ),
	CALL(accept4, FORM_READ),
	CALL(splice, FORM_READ),
	CALL(write, FORM_WRITE),
	CALL(writev, FORM_WRITE),
	CALL(sendto, FORM_WRITE),
	CALL(sendmsg, FORM_WRITE),
	CALL(sendfile, FORM_WRITE),
	CALL(connect, FORM_WRITE),
	CALL(flock, FORM_LOCK),
	CALL(fcntl, FORM_LOCK),
	CALL(pread64, FORM_FILE),
	CALL(pwrite64, FORM_FILE),
	CALL(preadv, FORM_FILE),
	CALL(pwritev, FORM_FILE),
	CALL(copy_file_range, FORM_FILE),
	CALL(getdents64, FORM_FILE),
	CALL(fsync, FORM_FILE),
	CALL(fdatasync, FORM_FILE),
	CALL(syncfs, FORM_FILE),
	CALL(ftruncate, FORM_FILE),
	CALL(fallocate, FORM_FILE),
	CALL(ioctl, FORM_FILE),
	CALL(close, FORM_OTHER),
	CALL(execve, FORM_PATH),
	CALL(chdir, FORM_PATH),
	CALL(statfs, FORM_PATH),
	CALL(openat, FORM_PATH_AT),
	CALL(newfstatat, FORM_PATH_AT),
	CALL(statx, FORM_PATH_AT),
	CALL(faccessat, FORM_PATH_AT),
	CALL(readlinkat, FORM_PATH_AT),
	CALL(mkdirat, FORM_PATH_AT),
	CALL(unlinkat, FORM_PATH_AT),
	CALL(renameat2, FORM_PATH_AT),
	CALL(futex, FORM_FUTEX),
	CALL(ppoll, FORM_POLL, TIMEOUT_TIMESPEC, 2),
	CALL(pselect6, FORM_SELECT, TIMEOUT_TIMESPEC, 4),
	CALL(epoll_pwait, FORM_EPOLL, TIMEOUT_MILLISECONDS, 3),
	CALL(mmap, FORM_MEMORY),
	CALL(munmap, FORM_MEMORY),
	CALL(mprotect, FORM_MEMORY),
	CALL(madvise, FORM_MEMORY),
	CALL(msync, FORM_OTHER),
	CALL(sync, FORM_OTHER),
	CALL(membarrier, FORM_MEMORY),
	CALL(getrandom, FORM_OTHER),
	CALL(semtimedop, FORM_OTHER, TIMEOUT_TIMESPEC, 3),
	CALL(msgrcv, FORM_OTHER),
	CALL(io_uring_enter, FORM_OTHER),
	CALL(exit_group, FORM_OTHER),
#ifdef SYS_epoll_pwait2
	CALL(epoll_pwait2, FORM_EPOLL, TIMEOUT_TIMESPEC, 3),
#endif
#ifdef SYS_poll /* newer processors have none of these */
	CALL(poll, FORM_POLL, TIMEOUT_MILLISECONDS, 2),
	CALL(select, FORM_SELECT, TIMEOUT_TIMEVAL, 4),
	CALL(epoll_wait, FORM_EPOLL, TIMEOUT_MILLISECONDS, 3),
	CALL(vfork, FORM_CHILD),
	CALL(pause, FORM_CHILD),
	CALL(open, FORM_PATH),
	CALL(stat, FORM_PATH),
	CALL(lstat, FORM_PATH),
	CALL(access, FORM_PATH),
	CALL(readlink, FORM_PATH),
	CALL(mkdir, FORM_PATH),
	CALL(rmdir, FORM_PATH),
	CALL(unlink, FORM_PATH),
	CALL(rename, FORM_PATH),
#endif
};

void wait_add_partner(struct wait_facts *facts, int id)
{
	for (size_t index = 0; index < facts->partner_count; index++)
		if (facts->partners[index] == (uint32_t)id)
			return;
	if (facts->partner_count < WAIT_MAX_PARTNERS)
		facts->partners[facts->partner_count++] = (uint32_t)id;
	else
		facts->waker = WAKER_ANYONE;
}

/* A timeval has the same two words. 0 if there is none. */
static uint64_t read_time(struct thread_id id, uint64_t address, uint64_t ns_per_fraction)
{
	struct timespec time;

	if (!address || thread_read_memory(id, address, &time, sizeof(time)) != sizeof(time))
		return 0;
	return saturating_add(saturating_multiply((uint64_t)time.tv_sec, SECOND),
			      (uint64_t)time.tv_nsec * ns_per_fraction);
}

static uint64_t read_timeout(const struct blocked_thread *thread, const struct known_call *known)
{
	const uint64_t argument = thread->call.arguments[known->timeout_argument];

	if (known->timeout_form == TIMEOUT_MILLISECONDS)
		return (int)argument > 0 ? (uint64_t)(int)argument * MILLISECOND : 0;
	return known->timeout_form ? read_time(thread->id, argument,
					       known->timeout_form == TIMEOUT_TIMEVAL ? 1000 : 1)
				   : 0;
}

/*
 * glibc 2.43 joins a thread on a small state in its descriptor, and no longer on its id. That lies
 * soon after the list of robust mutexes, whose address the kernel knows.
 */
static int find_thread_with_state(int pid, uint64_t address)
{
	const uint64_t rest_of_descriptor = 1536;
	int *threads = process_list_numbers(pid, "task"), found = 0;

	array_each(thread, threads) {
		uint64_t list, size;

		if (!syscall(SYS_get_robust_list, *thread, &list, &size) &&
		    address - list < rest_of_descriptor)
			found = *thread;
	}
	arrfree(threads);
	return found;
}

/* The thread that is being joined, or that holds the mutex, by glibc's and the kernel's layouts. */
static int find_futex_owner(const struct blocked_thread *thread, int operation)
{
	const int expected = (int)thread->call.arguments[2];
	int words[3] = { 0 }; /* of a mutex: the lock, a count and the owner */

	thread_read_memory(thread->id, thread->call.arguments[0], words, sizeof(words));
	if (operation == FUTEX_LOCK_PI)
		return words[0] & FUTEX_TID_MASK;
	if (thread->call.arguments[1] & FUTEX_PRIVATE_FLAG)
		return expected == 2 ? words[2] : 0;
	if (expected > 0 && expected < JOIN_STATES)
		return find_thread_with_state(thread->id.pid, thread->call.arguments[0])
			       ?: expected;
	return expected & FUTEX_TID_MASK;
}

static void describe_futex(const struct blocked_thread *thread, struct wait_facts *facts)
{
	const int flags = (int)thread->call.arguments[1], operation = flags & FUTEX_CMD_MASK;
	const struct thread_id owner = { thread->id.pid, find_futex_owner(thread, operation) };

	facts->timeout_ns = read_time(thread->id, thread->call.arguments[3], 1);
	if (facts->timeout_ns && operation != FUTEX_WAIT) {
		const bool is_wall = flags & FUTEX_CLOCK_REALTIME || operation == FUTEX_LOCK_PI;
		const uint64_t start_ns = thread->since_ns +
					  (is_wall ? clock_ns(CLOCK_REALTIME) - monotonic_ns() : 0);

		facts->timeout_ns = facts->timeout_ns > start_ns ? facts->timeout_ns - start_ns : 1;
	}
	if (owner.thread != thread->id.thread && thread_exists(owner))
		wait_add_partner(facts, owner.thread);
	facts->waker =
		facts->partner_count || flags & FUTEX_PRIVATE_FLAG ? WAKER_THREAD : WAKER_ANYONE;
}

static struct awaited_fd *list_polled(const struct blocked_thread *thread)
{
	struct pollfd polled[MAX_POLLED];
	struct awaited_fd *fds = NULL;
	const size_t size =
		thread_read_memory(thread->id, thread->call.arguments[0], polled,
				   MIN(thread->call.arguments[1], MAX_POLLED) * sizeof(*polled));

	for (const struct pollfd *each = polled; each < polled + size / sizeof(*polled); each++)
		if (each->fd >= 0)
			arrput(fds,
			       ((struct awaited_fd){
				       each->fd, each->events & POLLOUT ? USE_WRITE : USE_READ }));
	return fds;
}

static struct awaited_fd *list_selected(const struct blocked_thread *thread)
{
	const int count = (int)MIN((uint32_t)thread->call.arguments[0], FD_SETSIZE);
	struct awaited_fd *fds = NULL;

	for (enum descriptor_use use = USE_READ; use <= USE_WRITE; use++) {
		fd_set set = { 0 };

		thread_read_memory(thread->id, thread->call.arguments[1 + use], &set,
				   howmany((size_t)count, NBBY));
		for (int fd = 0; fd < count; fd++)
			if (FD_ISSET(fd, &set))
				arrput(fds, ((struct awaited_fd){ fd, use }));
	}
	return fds;
}

static struct awaited_fd *list_awaited(const struct blocked_thread *thread, enum call_form form)
{
	const int first = (int)thread->call.arguments[0];
	struct awaited_fd *fds = NULL;

	if (form == FORM_POLL)
		return list_polled(thread);
	if (form == FORM_SELECT)
		return list_selected(thread);
	if (form == FORM_EPOLL)
		return descriptors_of_epoll(thread->id.pid, first);
	arrput(fds, ((struct awaited_fd){ first, form == FORM_READ    ? USE_READ
						 : form == FORM_WRITE ? USE_WRITE
								      : USE_LOCK }));
	return fds;
}

static void describe_descriptors(const struct blocked_thread *thread, enum call_form form,
				 struct wait_description *description)
{
	struct awaited_fd *fds = list_awaited(thread, form);

	if (description->facts.state == THREAD_DISK && fds)
		descriptor_name(thread->id.pid, fds->fd, description);
	else if (fds)
		descriptors_describe(thread, fds, description);
	else
		description->facts.waker = WAKER_CHILD;
	arrfree(fds);
}

static void describe_arguments(const struct blocked_thread *thread, const struct known_call *known,
			       struct wait_description *description)
{
	struct wait_facts *facts = &description->facts;
	char *subject = description->subject;

	facts->timeout_ns = read_timeout(thread, known);
	switch (known->form) {
	case FORM_SLEEP:
		facts->state = THREAD_SLEEPING;
		break;
	case FORM_MEMORY:
		facts->state = THREAD_BLOCKED;
		facts->waker = WAKER_THREAD;
		break;
	case FORM_CHILD:
		facts->state = THREAD_BLOCKED;
		facts->waker = WAKER_CHILD;
		if (known->number == SYS_wait4 && (int)thread->call.arguments[0] > 0)
			wait_add_partner(facts, (int)thread->call.arguments[0]);
		break;
	case FORM_FILE:
		descriptor_name(thread->id.pid, (int)thread->call.arguments[0], description);
		break;
	case FORM_PATH:
	case FORM_PATH_AT:
		subject[thread_read_memory(thread->id,
					   thread->call.arguments[known->form == FORM_PATH_AT],
					   subject, PATH_MAX - 1)] = '\0';
		/* fall through */
	case FORM_OTHER:
		facts->waker = facts->state == THREAD_DISK ? WAKER_OUTSIDE : WAKER_ANYONE;
		break;
	case FORM_FUTEX:
		describe_futex(thread, facts);
		break;
	default:
		describe_descriptors(thread, known->form, description);
	}
}

static bool has_any(const char *channel, const char *const *parts)
{
	while (*parts && !strstr(channel, *parts))
		parts++;
	return *parts;
}

/* The kernel also sleeps uninterruptibly for its own locks. */
static bool is_disk_wait(const struct blocked_thread *thread, const char *channel)
{
	static const char *const locks[] = { "rwsem",	   "mutex",   "rcu",   "synchronize",
					     "vma_start",  "lock_mm", "clone", "vfork",
					     "flush_work", NULL };

	return thread->call.state == 'D' && !has_any(channel, locks);
}

/* Without the call, only the name of the kernel's function tells what sort of wait it is. */
static void describe_channel(const char *channel, struct wait_facts *facts)
{
	if (strstr(channel, "nanosleep"))
		facts->state = THREAD_SLEEPING;
	else if (has_any(channel, (const char *[]){ "do_wait", "sigsuspend", "clone", NULL }))
		facts->waker = WAKER_CHILD;
	else if (facts->state != THREAD_DISK)
		facts->waker = WAKER_ANYONE;
}

void wait_describe(const struct blocked_thread *thread, struct wait_description *description)
{
	const struct known_call *known = known_calls, *end = known + COUNT_OF(known_calls);
	const long number = thread->call.number;
	char *call = description->call;

	while (known < end && known->number != number)
		known++;
	*call = *description->subject = '\0';
	description->is_in_system_call = number >= 0;
	if (known == end || thread->call.state == 'D')
		thread_read_channel(thread->id, call, sizeof(description->call));
	description->facts =
		(struct wait_facts){ .state = is_disk_wait(thread, call) ? THREAD_DISK
									 : THREAD_BLOCKED };
	if (thread->call.state == 'T' || thread->call.state == 't') {
		stpcpy(call, "stopped");
		description->facts.waker = WAKER_ANYONE;
	} else if (known < end) {
		stpcpy(call, known->name);
		describe_arguments(thread, known, description);
	} else {
		describe_channel(call, &description->facts);
		if (number == CALL_NONE)
			stpcpy(call, CALL_PAGE_FAULT);
		else if (!*call && number >= 0)
			snprintf(call, sizeof(description->call), "system call %ld", number);
		else if (!*call)
			stpcpy(call, "a hidden call");
	}
}
