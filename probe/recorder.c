#include "probe/recorder.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum attachment {
	UNATTACHED, /* what a fork leaves */
	ATTACHING,
	ATTACHED,
	FAILED,
};

enum {
	MAX_GUESTS = 128,
	AWAIT_NS = 200 * 1000 * 1000,
	SPIN_NS = 30,
};

/* In MADV_WIPEONFORK memory, so that even the child of a raw fork cannot use its parent's ring. */
struct process_state {
	_Atomic uint32_t attachment;
	_Atomic uint32_t guest_count;
	_Atomic uint32_t patchers;
	int32_t pid;
	struct guest *_Atomic running_guest; /* in a sandbox, where getpid may not be asked */
	struct guest guests[MAX_GUESTS];
};

static struct process_state *process;

/* What a fork's child inherits. */
static struct handover handover;
static struct ring_writer own_ring;
static clock_reader *read_clock;
static uint32_t family;
static _Atomic int32_t forking_pid; /* while fork() runs: getppid is wrong if the parent exits */
static _Atomic uint32_t sandboxed;  /* counts the filters */
static _Atomic bool stopped;

/*
 * Atomics without a stated order are sequentially consistent. They are off the usual path, or
 * loads, which cost nothing extra on x86-64.
 */

uint64_t recorder_now(void)
{
	struct timespec time = { 0 };

	if (stopped)
		return 0;
	if (read_clock)
		read_clock(CLOCK_MONOTONIC, &time);
	else
		SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static size_t list_size(const char *const *list)
{
	size_t size = 0;

	for (; list && *list; list++)
		size += strlen(*list) + 1;
	return size;
}

static void append_list(struct ring_body *body, const char *const *list)
{
	for (; list && *list; list++)
		ring_append(body, *list, strlen(*list) + 1);
}

/* Where the caller's events go. */
struct outlet {
	const struct ring_writer *ring; /* or NULL */
	int32_t guest_pid;		/* not 0 for a guest that writes into its parent's ring */
};

static void describe(struct outlet outlet, enum event_kind kind, uint64_t time_ns, const void *head,
		     size_t head_size, const char *const *strings, char *const *arguments)
{
	const size_t size =
		head_size + list_size(strings) + list_size((const char *const *)arguments);
	const struct event_guest wrapper = { outlet.guest_pid, kind, (uint32_t)size };
	const size_t wrapper_size = outlet.guest_pid ? sizeof(wrapper) : 0;
	struct ring_body body;

	if (!outlet.ring || !ring_begin(outlet.ring, &body, outlet.guest_pid ? EVENT_GUEST : kind,
					wrapper_size + size, time_ns))
		return;
	ring_append(&body, &wrapper, wrapper_size);
	ring_append(&body, head, head_size);
	append_list(&body, strings);
	append_list(&body, (const char *const *)arguments);
}

static struct hello greeting(enum start_kind kind, int32_t ppid)
{
	return (struct hello){ .time_ns = recorder_now(),
			       .start = { .kind = kind,
					  .run = handover.session.run,
					  .pid = (int32_t)SYS(SYS_getpid),
					  .ppid = ppid ?: (int32_t)SYS(SYS_getppid),
					  .family = family } };
}

/*
 * A new process's first look into /proc/self costs a tenth of all that it pays without calls, so
 * the exec'd path is used where that is sure to be the executable. A script's is not: the kernel
 * puts it among its interpreter's first arguments.
 */
static uint64_t inode_of_exec_path(const struct recorder_setup *setup)
{
	const char *path = setup->exec_path;
	struct stat file = { 0 };

	if (!path || *path != '/' || handover.config.flags & POOL_RECORD_CALLS ||
	    !strncmp(path, "/proc/", strlen("/proc/")) || !strncmp(path, "/dev/", strlen("/dev/")))
		return 0;
	for (char *const *argument = setup->arguments; *argument && argument < setup->arguments + 3;
	     argument++)
		if (argument != setup->arguments && !strcmp(*argument, path))
			return 0;
	SYS(SYS_newfstatat, AT_FDCWD, path, &file, 0);
	return file.st_ino;
}

static void describe_exec(const struct recorder_setup *setup, struct hello *hello)
{
	char exe[PATH_MAX];
	long length = 0;

	hello->start.exe_inode = inode_of_exec_path(setup);
	if (!hello->start.exe_inode)
		length = SYS(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", exe, sizeof(exe) - 1);
	exe[length > 0 ? length : 0] = '\0';
	describe((struct outlet){ &own_ring, 0 }, EVENT_START, hello->time_ns, &hello->start,
		 sizeof(hello->start),
		 (const char *[]){ hello->start.exe_inode ? setup->exec_path : exe, NULL },
		 setup->arguments);
}

bool recorder_start(const struct recorder_setup *setup, int *channel)
{
	/* MAP_NORESERVE keeps it from merging with a neighbour, which madvise would have to undo.
	 */
	long memory = SYS(SYS_mmap, NULL, sizeof(*process), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct hello hello;
	bool attached;

	if (memory < 0 || SYS(SYS_madvise, memory, sizeof(*process), MADV_WIPEONFORK))
		return false;
	handover.session = setup->session;
	read_clock = setup->read_clock;
	hello = greeting(setup->kind, 0);
	attached = handover_attach(&handover, &hello, &own_ring, channel);
	family = pool_owner_serial(hello.owner);
	process = (struct process_state *)memory;
	process->pid = hello.start.pid;
	process->attachment = attached ? ATTACHED : FAILED;
	if (!attached) {
		/* Its forks would have no armed code and no exe or argv to inherit. */
		stopped = true;
		return false;
	}
	describe_exec(setup, &hello);
	return true;
}

const struct handover *recorder_handover(void)
{
	return process ? &handover : NULL;
}

static uint64_t set_signal_mask(uint64_t mask)
{
	uint64_t previous = 0;

	SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &previous, sizeof(mask));
	return previous;
}

static bool attach_child(struct ring_writer *ring, int32_t ppid)
{
	struct hello hello = greeting(START_FORKED, ppid);

	if (!handover_attach(&handover, &hello, ring, NULL))
		return false;
	describe((struct outlet){ ring, 0 }, EVENT_START, hello.time_ns, &hello.start,
		 sizeof(hello.start), NULL, NULL);
	return true;
}

__attribute__((noinline)) static void attach_after_fork(void)
{
	/* With signals blocked, the wait below is only ever for another thread. */
	uint64_t mask = set_signal_mask(UINT64_MAX);
	uint32_t expected = UNATTACHED;

	if (atomic_compare_exchange_strong(&process->attachment, &expected, ATTACHING)) {
		process->pid = (int32_t)SYS(SYS_getpid);
		/* This store publishes the pid and the ring to the load in recorder_is_ready. */
		process->attachment = attach_child(&own_ring, atomic_exchange(&forking_pid, 0))
					      ? ATTACHED
					      : FAILED;
	}
	while (process->attachment == ATTACHING)
		SYS(SYS_sched_yield);
	set_signal_mask(mask);
}

/* Whether the caller is a guest. While there is one, only a system call tells. */
static bool find_guest(struct guest **guest)
{
	int32_t pid;

	*guest = NULL;
	if (!process || !process->guest_count)
		return false;
	if (sandboxed)
		return (*guest = process->running_guest);
	pid = (int32_t)SYS(SYS_getpid);
	if (pid == process->pid)
		return false;
	for (int index = 0; index < MAX_GUESTS && !*guest; index++)
		if (process->guests[index].pid == pid)
			*guest = &process->guests[index];
	return true;
}

bool recorder_is_ready(void)
{
	if (process && !stopped && process->attachment < ATTACHED && !sandboxed)
		attach_after_fork();
	return process && !stopped && process->attachment == ATTACHED;
}

static struct outlet find_outlet(void)
{
	struct guest *guest;

	if (!recorder_is_ready())
		return (struct outlet){ 0 };
	if (!find_guest(&guest))
		return (struct outlet){ &own_ring, 0 };
	/* In a sandbox the caller may as well be another thread of the parent. */
	guest = sandboxed ? NULL : guest;
	if (guest && guest->borrows_ring)
		return (struct outlet){ &own_ring, guest->pid };
	if (guest && guest->attached)
		return (struct outlet){ &guest->ring, 0 };
	/* Whatever it was about to record is gone from the parent's trace too. */
	ring_count_dropped(&own_ring);
	return (struct outlet){ 0 };
}

void recorder_put_at(enum event_kind kind, uint32_t value, uint64_t time_ns)
{
	const struct outlet outlet = find_outlet();
	const struct event_guest wrapper = { outlet.guest_pid, kind, value };

	if (outlet.guest_pid)
		describe((struct outlet){ outlet.ring, 0 }, EVENT_GUEST, time_ns, &wrapper,
			 sizeof(wrapper), NULL, NULL);
	else if (outlet.ring)
		ring_put(outlet.ring, kind, value, time_ns);
}

void recorder_put(enum event_kind kind, uint32_t value)
{
	if (recorder_is_ready())
		recorder_put_at(kind, value, recorder_now());
}

void recorder_describe(enum event_kind kind, uint64_t time_ns, const void *head, size_t head_size,
		       const char *const *strings, char *const *arguments)
{
	describe(find_outlet(), kind, time_ns, head, head_size, strings, arguments);
}

void recorder_mark(const char *name)
{
	if (recorder_is_ready())
		recorder_describe(EVENT_MARK, recorder_now(), name, strlen(name) + 1, NULL, NULL);
}

void recorder_note(enum note note, uint32_t count)
{
	const struct event_note event = { note, count };

	recorder_describe(EVENT_NOTE, recorder_now(), &event, sizeof(event), NULL, NULL);
}

void recorder_before_fork(void)
{
	if (!recorder_is_ready() || sandboxed)
		return;
	/* Or a parent that does not wait would pile up children that are all paused. */
	handover_let_collector_catch_up(&handover);
	forking_pid = (int32_t)SYS(SYS_getpid);
}

void recorder_after_fork(void)
{
	forking_pid = 0;
}

void recorder_in_fork_child(void)
{
	recorder_is_ready();
}

struct guest *recorder_expect_guest(bool is_brief)
{
	if (!recorder_is_ready())
		return NULL;
	for (int index = 0; index < MAX_GUESTS; index++) {
		struct guest *guest = &process->guests[index];
		int32_t free_entry = 0;

		if (!atomic_compare_exchange_strong(&guest->pid, &free_entry, -1))
			continue;
		guest->host_pid = sandboxed ? 0 : (int32_t)SYS(SYS_getpid);
		guest->is_brief = is_brief;
		guest->filters = 0;
		guest->ring.control = NULL;
		guest->attached = false;
		/* A guest without a connection is known to the collector by its pid alone. */
		guest->borrows_ring = is_brief && handover.shares_pids;
		guest->entry_count = 0;
		process->guest_count++;
		return guest;
	}
	return NULL;
}

void recorder_admit_guest(struct guest *guest)
{
	struct hello hello;
	uint64_t mask;

	if (sandboxed) {
		process->running_guest = guest->is_brief ? guest : NULL;
		return;
	}
	hello = greeting(START_FORKED, guest->host_pid);

	/* A child that was born into another pid namespace sees no parent. */
	guest->borrows_ring &= SYS(SYS_getppid) == guest->host_pid;
	guest->pid = hello.start.pid;
	if (guest->borrows_ring) {
		recorder_describe(EVENT_START, hello.time_ns, &hello.start, sizeof(hello.start),
				  NULL, NULL);
		return;
	}
	mask = set_signal_mask(UINT64_MAX);
	guest->attached = attach_child(&guest->ring, guest->host_pid);
	set_signal_mask(mask);
}

void recorder_dismiss_guest(struct guest *guest)
{
	if (guest->ring.control)
		SYS(SYS_munmap, guest->ring.control, pool_ring_size(&handover.config));
	/* The child's filters went with it. */
	sandboxed -= guest->filters;
	atomic_compare_exchange_strong(&process->running_guest, &(struct guest *){ guest }, NULL);
	process->guest_count--;
	guest->pid = 0;
}

struct guest *recorder_guest(void)
{
	struct guest *guest;

	find_guest(&guest);
	return guest;
}

void recorder_enter_sandbox(void)
{
	struct guest *guest = recorder_guest();

	if (!sandboxed)
		recorder_note(NOTE_SANDBOXED, 1);
	if (guest && guest->is_brief) {
		process->running_guest = guest;
		guest->filters++;
	}
	sandboxed++;
}

bool recorder_is_sandboxed(void)
{
	return sandboxed;
}

void recorder_stop(void)
{
	stopped = true;
}

_Atomic uint32_t *recorder_patchers(void)
{
	return &process->patchers;
}

bool recorder_await_zero(const _Atomic uint32_t *count)
{
	uint64_t first_ns = 0, now_ns = 0;

	/* Without a clock, the spins are counted. A system call to yield might be forbidden. */
	for (uint64_t spins = 0; *count && now_ns - first_ns < AWAIT_NS; spins++) {
		now_ns = stopped ? spins * SPIN_NS + 1 : recorder_now();
		first_ns = first_ns ?: now_ns;
		__builtin_ia32_pause();
	}
	return !*count;
}

void recorder_give_back_ring(void)
{
	recorder_stop();
	SYS(SYS_munmap, own_ring.control, pool_ring_size(&handover.config));
}
