/* The kernel's features that a container or a setting can take away. */
#include "collector/os/helper.h"
#include "collector/os/process_facts.h"
#include "collector/perf/perf_buffers.h"
#include "collector/rings/probe_session.h"
#include "collector/rings/ring_pool.h"
#include "collector/setup/checks.h"
#include "formats/base/containers.h"
#include "shm/os/instructions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define PERF_FIX                                                                                   \
	"as root, `sysctl kernel.perf_event_paranoid=2`. In a container, use a seccomp profile "   \
	"that allows perf_event_open, or Docker's `--cap-add PERFMON`."

/* A program that is sure to be there, for the checks that need one to watch. */
static bool run_trivial_program(const struct examination *examination, struct error *error)
{
	return examination_run(examination,
			       (const char *[]){ examination->own_path, "--version", NULL }, error);
}

struct finding check_shared_memory(const struct examination *examination)
{
	static const struct problem refused = {
		HEALTH_BROKEN, "all recording, and --until in compare.",
		"allow memfd_create in the seccomp profile, and raise `ulimit -f` and `ulimit -v`."
	};
	static const struct problem small = {
		HEALTH_LIMITED, "the calls of further processes, and events that overflow a ring.",
		"raise the hard limit of `ulimit -f`, which counts the sparse pool as a file."
	};
	struct ring_pool pool = { .fd = -1 };
	struct session session = { 0 };
	struct finding finding;
	struct error error;

	(void)examination;
	if (session_begin(&session, &error) || ring_pool_open(&pool, &session, 0, &error))
		finding = finding_of(&refused, "%s", error.message);
	else if (pool.config.slot_count < POOL_MAX_SLOTS)
		finding = finding_of(&small, "the pool has room for %u processes at once, not %d",
				     pool.config.slot_count, POOL_MAX_SLOTS);
	else
		finding = finding_works("mapped a pool for %u processes at once",
					pool.config.slot_count);
	ring_pool_close(&pool);
	return finding;
}

static int idle(void *unused)
{
	(void)unused;
	return pause();
}

struct finding check_ptrace(const struct examination *examination)
{
	static const struct problem refused = {
		HEALTH_MISSING, "the first calls and system calls of static and musl programs.",
		"as root, `sysctl kernel.yama.ptrace_scope=1`. In a container, use a seccomp "
		"profile that allows ptrace. Do not run onset under a debugger."
	};
	struct helper child;
	int result = helper_start(&child, "onset-doctor", NULL, idle, NULL);

	(void)examination;
	if (!result) {
		result = ptrace(PTRACE_SEIZE, child.pid, NULL, NULL) ? -errno : 0;
		helper_kill(&child);
	}
	return result ? finding_of(&refused, "cannot attach to a child: %s", strerror(-result))
		      : finding_works("attached to a child");
}

static bool has_epoll(void)
{
	struct event_loop *loop = epoll_loop_new();
	const bool works = loop;

	event_loop_free(loop);
	return works;
}

struct finding check_io_uring(const struct examination *examination)
{
	static const struct problem no_fallback = {
		HEALTH_MISSING, "all recording, since epoll does not work either.",
		"allow epoll_create1, or io_uring_setup and io_uring_enter, in the seccomp profile."
	};
	struct problem refused = {
		HEALTH_MISSING, "nothing from the trace: onset uses epoll instead.",
		"none is needed. To have it, allow io_uring_setup and io_uring_enter in the "
		"seccomp profile; Docker's default blocks them."
	};
	struct event_loop *loop = uring_loop_new();
	int result = loop ? 0 : -errno;
	const int fd = open(examination->own_path, O_RDONLY | O_CLOEXEC);
	char byte, setting[4];

	if (loop && fd >= 0)
		result = loop->methods->read(loop, fd, &(struct read_request){ &byte, 0, 1 }, 1);
	event_loop_free(loop);
	sys_close(fd);
	if (!result)
		return finding_works("set up a ring, and completed a request on it");
	if (read_small_file("/proc/sys/kernel/io_uring_disabled", setting, sizeof(setting)) &&
	    *setting != '0')
		refused.fix = "none is needed. To have it, as root, "
			      "`sysctl kernel.io_uring_disabled=0`.";
	return finding_of(has_epoll() ? &refused : &no_fallback, "the kernel refuses it: %s",
			  strerror(-result));
}

static void count_fault(void *count, const struct perf_item *item)
{
	*(uint64_t *)count += item->kind == ITEM_MINOR_FAULT || item->kind == ITEM_MAJOR_FAULT;
}

struct finding check_perf_events(const struct examination *examination)
{
	struct problem refused = {
		HEALTH_MISSING,
		"the place and time of each fault: `record -e faults` gives only each process's "
		"totals.",
		PERF_FIX
	};
	struct event_loop *loop = epoll_loop_new() ?: uring_loop_new();
	struct perf_buffers *buffers = NULL;
	uint64_t faults = 0;
	struct error error;
	int result;

	if (!loop) {
		refused.fix = "allow epoll_create1 in the seccomp profile, and run this again.";
		return finding_of(&refused, "not tried, since neither epoll nor io_uring works");
	}
	result = perf_buffers_open(
		&buffers, loop,
		(struct perf_sources){ .minor_faults = true,
				       .consequence = "page faults are not sampled" },
		&error);
	if (result == -ENOMEM)
		refused.fix = "raise `ulimit -l`, or end this user's other profilers, which share "
			      "kernel.perf_event_mlock_kb.";
	if (result == -EMFILE)
		refused.fix = "raise `ulimit -n`: each processor takes two descriptors.";
	if (!result && run_trivial_program(examination, &error)) {
		perf_buffers_drain(buffers, count_fault, &faults);
		error_set(&error, 0, "the events open, but the kernel sends no samples");
	}
	perf_buffers_free(buffers);
	event_loop_free(loop);
	return faults ? finding_works("sampled %" PRIu64 " page faults of a program", faults)
		      : finding_of(&refused, "%s", error.message);
}

struct finding check_counters(const struct examination *examination)
{
	struct problem absent = {
		HEALTH_MISSING,
		"the instructions in `record --counters instr` and in `compare`. Time, faults and "
		"memory are still counted.",
		"use a real machine, or have the hypervisor pass its counters (a virtual PMU) on."
	};
	const bool stands_in = getenv(INSTRUCTIONS_STAND_IN_VARIABLE);
	const long fd = instructions_open(stands_in, true);
	uint64_t count = 0;
	struct error error;

	if (fd == -EACCES || fd == -EPERM) {
		absent.fix = PERF_FIX;
		return finding_of(&absent, "the kernel refuses perf events: %s",
				  strerror((int)-fd));
	}
	if (fd < 0)
		return finding_of(&absent, "this processor or virtual machine has no instruction "
					   "counter");
	if (!run_trivial_program(examination, &error) ||
	    read((int)fd, &count, sizeof(count)) != sizeof(count))
		count = 0;
	sys_close(fd);
	if (count)
		return finding_works("counted %" PRIu64 " %s of a program", count,
				     stands_in ? "stand-in events" : "instructions");
	absent.fix = "stop the profiler or watchdog that holds the processor's counters.";
	return finding_of(&absent, "the instruction counter opens, but counts nothing");
}
