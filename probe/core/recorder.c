#include "probe/core/recorder.h"

#include "probe/core/code_lock.h"
#include "probe/core/resources.h"
#include "probe/core/signal_mask.h"
#include "probe/core/vfork_children.h"
#include "shm/exec/environment.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define OWN_EXE "/proc/self/exe"

/* What a fork's child inherits. */
struct recorder_state recorder;
static struct handover handover;
static const char *program_path = OWN_EXE;
static uint32_t exec_serial;
static _Atomic int32_t
	forking_pid; /* for the child, whose getppid is wrong once its parent exits */

/*
 * Atomics without a stated order are sequentially consistent. They are off the usual path, or
 * loads, which cost nothing extra on x86-64.
 */

uint64_t recorder_now(void)
{
	recorder_is_ready();
	return recorder_read_clock();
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
	int32_t child_pid; /* not 0 for a vfork child that writes into its parent's ring */
};

static bool describe(struct outlet outlet, enum ring_event_kind kind, uint64_t time_ns,
		     const void *head, size_t head_size, const char *const *strings,
		     char *const *arguments)
{
	const size_t size =
		head_size + list_size(strings) + list_size((const char *const *)arguments);
	const struct event_vfork_child wrapper = { outlet.child_pid, kind, (uint32_t)size };
	const size_t wrapper_size = outlet.child_pid ? sizeof(wrapper) : 0;
	struct ring_body body;

	if (!outlet.ring ||
	    !ring_begin(outlet.ring, &body, outlet.child_pid ? EVENT_VFORK_CHILD : kind,
			wrapper_size + size, time_ns))
		return false;
	ring_append(&body, &wrapper, wrapper_size);
	ring_append(&body, head, head_size);
	append_list(&body, strings);
	append_list(&body, (const char *const *)arguments);
	return true;
}

static struct hello greeting(enum start_kind kind, int32_t ppid)
{
	return (struct hello){ .time_ns = recorder_read_clock(),
			       .start = { .kind = kind,
					  .run = handover.session.run,
					  .pid = (int32_t)SYS(SYS_getpid),
					  .ppid = ppid ?: (int32_t)SYS(SYS_getppid),
					  .exec_serial = exec_serial,
					  .flags = START_HAS_FOLLOWING } };
}

/*
 * Returns 0 unless the exec'd path is sure to be the executable. Using it saves reading
 * /proc/self/exe, which is a tenth of the probe's cost when no calls are recorded. A script's path
 * is not the executable, and shows by being among its interpreter's first arguments.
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

/* Reads the executable's real path, as readlink does. */
static long read_exe(const struct recorder_setup *setup, char *exe, size_t size)
{
	const long fd = setup->is_run_by_loader
				? SYS(SYS_openat, AT_FDCWD, program_path, O_PATH | O_CLOEXEC)
				: -1;
	char link[sizeof("/proc/self/fd/4294967295")] = OWN_EXE;
	long length;

	if (fd >= 0)
		format_number(stpcpy(link, "/proc/self/fd/"), (uint32_t)fd, 10);
	length = SYS(SYS_readlinkat, AT_FDCWD, link, exe, size);
	sys_close(fd);
	return length;
}

static void describe_exec(const struct recorder_setup *setup, struct hello *hello)
{
	char exe[PATH_MAX];
	long length = 0;

	hello->start.exe_inode = inode_of_exec_path(setup);
	if (!hello->start.exe_inode)
		length = read_exe(setup, exe, sizeof(exe) - 1);
	exe[length > 0 ? length : 0] = '\0';
	describe((struct outlet){ &recorder.own_ring, 0 }, EVENT_START, hello->time_ns,
		 &hello->start, sizeof(hello->start),
		 (const char *[]){ hello->start.exe_inode ? setup->exec_path : exe, NULL },
		 setup->arguments);
}

bool recorder_start(const struct recorder_setup *setup)
{
	/* MAP_NORESERVE keeps this apart from other mappings, so madvise need not split one. */
	long memory = SYS(SYS_mmap, NULL, sizeof(*recorder.process), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct hello hello;
	bool attached;

	if (memory < 0 || SYS(SYS_madvise, memory, sizeof(*recorder.process), MADV_WIPEONFORK))
		return false;
	handover.session = setup->session;
	handover.is_under_valgrind = environment_has_valgrind(setup->environment);
	if (setup->is_run_by_loader)
		program_path = setup->exec_path;
	probe_clock_start(setup->vdso);
	hello = greeting(setup->kind, 0);
	attached = handover_attach(&handover, &hello, &recorder.own_ring);
	exec_serial = pool_owner_serial(hello.owner);
	recorder.process = (struct process_state *)memory;
	recorder.process->vfork_children.parent_pid = hello.start.pid;
	vfork_children_init(&recorder.process->vfork_children);
	recorder.process->attachment = attached ? ATTACHED : FAILED;
	if (!attached) {
		/* Stop its forks too: they would have no armed code, exe or argv to inherit. */
		recorder.stopped = true;
		return false;
	}
	describe_exec(setup, &hello);
	resources_note_inherited();
	return true;
}

const char *recorder_program_path(void)
{
	return program_path;
}

const struct handover *recorder_handover(void)
{
	return recorder.process ? &handover : NULL;
}

static bool attach_child(struct ring_writer *ring, int32_t ppid)
{
	struct hello hello = greeting(START_FORKED, ppid);

	if (!handover_attach(&handover, &hello, ring))
		return false;
	describe((struct outlet){ ring, 0 }, EVENT_START, hello.time_ns, &hello.start,
		 sizeof(hello.start), NULL, NULL);
	return true;
}

__attribute__((noinline)) static void attach_after_fork(void)
{
	/* With signals blocked, the wait below is only ever for another thread. */
	uint64_t mask = signal_mask_set(UINT64_MAX);
	uint32_t expected = UNATTACHED;

	if (atomic_compare_exchange_strong(&recorder.process->attachment, &expected, ATTACHING)) {
		recorder.process->vfork_children.parent_pid = (int32_t)SYS(SYS_getpid);
		/* This store publishes the pid and the ring to the load in recorder_is_ready. */
		recorder.process->attachment =
			attach_child(&recorder.own_ring, atomic_exchange(&forking_pid, 0))
				? ATTACHED
				: FAILED;
	}
	while (recorder.process->attachment == ATTACHING)
		SYS(SYS_sched_yield);
	signal_mask_set(mask);
}

bool recorder_is_ready(void)
{
	if (recorder.process && !recorder.stopped && recorder.process->attachment < ATTACHED &&
	    !sandbox_is_entered())
		attach_after_fork();
	return recorder_is_attached();
}

static struct outlet find_outlet(void)
{
	struct vfork_child *child;

	if (!recorder_is_ready())
		return (struct outlet){ 0 };
	if (!vfork_child_find(&child))
		return (struct outlet){ &recorder.own_ring, 0 };
	/* A sandbox forbids getpid, so the caller could be the child or one of the parent's
	 * threads. */
	child = sandbox_is_entered() ? NULL : child;
	if (child && child->borrows_ring)
		return (struct outlet){ &recorder.own_ring, child->pid };
	if (child && child->attached)
		return (struct outlet){ &child->ring, 0 };
	/* The child has no ring. Count its event as lost in the parent's. */
	ring_count_dropped(&recorder.own_ring);
	return (struct outlet){ 0 };
}

const struct ring_writer *recorder_find_own_ring(void)
{
	struct vfork_child *child;

	if (!recorder_is_ready())
		return NULL;
	if (!vfork_child_find(&child))
		return &recorder.own_ring;
	ring_count_dropped(&recorder.own_ring);
	return NULL;
}

void recorder_put_at(enum ring_event_kind kind, uint32_t value, uint64_t time_ns)
{
	const struct outlet outlet = find_outlet();
	const struct event_vfork_child wrapper = { outlet.child_pid, kind, value };

	if (outlet.child_pid)
		describe((struct outlet){ outlet.ring, 0 }, EVENT_VFORK_CHILD, time_ns, &wrapper,
			 sizeof(wrapper), NULL, NULL);
	else if (outlet.ring)
		ring_put(outlet.ring, kind, value, time_ns);
}

void recorder_put(enum ring_event_kind kind, uint32_t value)
{
	if (recorder_is_ready())
		recorder_put_at(kind, value, recorder_now());
}

bool recorder_describe(enum ring_event_kind kind, uint64_t time_ns, const void *head,
		       size_t head_size, const char *const *strings, char *const *arguments)
{
	return describe(find_outlet(), kind, time_ns, head, head_size, strings, arguments);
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

void recorder_put_usage(int32_t child, const struct rusage *usage)
{
	const struct event_usage event = { .child = child,
					   .minor = (uint64_t)usage->ru_minflt,
					   .major = (uint64_t)usage->ru_majflt };

	recorder_describe(EVENT_USAGE, recorder_now(), &event, sizeof(event), NULL, NULL);
}

void recorder_exit(int code)
{
	struct rusage usage = { 0 };

	recorder_put(EVENT_EXIT, (uint32_t)code);
	resources_record_own();
	if (recorder_wants(POOL_RECORD_FAULTS) && !sandbox_is_entered() &&
	    !SYS(SYS_getrusage, RUSAGE_SELF, &usage))
		recorder_put_usage(0, &usage);
}

bool recorder_wants(enum pool_flag flag)
{
	return handover.config.flags & flag && recorder_is_ready();
}

void recorder_before_fork(void)
{
	if (!recorder_is_ready() || sandbox_is_entered())
		return;
	/* Pause the parent too, or one that does not wait would pile up paused children. */
	handover_let_collector_catch_up(&handover);
	forking_pid = (int32_t)SYS(SYS_getpid);
}

void recorder_after_fork(void)
{
	forking_pid = 0;
}

void recorder_in_fork_child(void)
{
	/* Emulators accept MADV_WIPEONFORK, and do nothing. */
	if (recorder.process && recorder.process->attachment != UNATTACHED &&
	    !sandbox_is_entered() && recorder.process->vfork_children.parent_pid != SYS(SYS_getpid))
		memset(recorder.process, 0, sizeof(*recorder.process));
	recorder_is_ready();
}

void recorder_start_vfork_child(struct vfork_child *child)
{
	const struct hello hello = greeting(START_FORKED, child->parent_pid);
	uint64_t mask;

	child->pid = hello.start.pid;
	if (child->borrows_ring) {
		recorder_describe(EVENT_START, hello.time_ns, &hello.start, sizeof(hello.start),
				  NULL, NULL);
		return;
	}
	mask = signal_mask_set(UINT64_MAX);
	child->attached = attach_child(&child->ring, child->parent_pid);
	signal_mask_set(mask);
}

void recorder_avoid_sockets(void)
{
	handover.session.avoids_sockets = true;
}

void recorder_stop(void)
{
	recorder.stopped = true;
	code_lock_await();
}

bool recorder_is_restricted(void)
{
	return recorder.stopped || sandbox_is_entered();
}

void recorder_give_back_ring(void)
{
	recorder_stop();
	SYS(SYS_munmap, recorder.own_ring.control, pool_ring_size(&handover.config));
}

void recorder_leave(void)
{
	struct process_state *process = recorder.process;

	recorder_give_back_ring();
	recorder.process = NULL;
	vfork_children_init(NULL);
	SYS(SYS_munmap, handover.shared, POOL_SHARED_SIZE);
	SYS(SYS_munmap, process, sizeof(*process));
}
