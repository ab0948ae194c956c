#include "collector/os/cpu_clocks.h"

#include "formats/base/clock.h"
#include "shm/os/sys.h"

/* The kinds of CPU clock that the kernel keeps for a process. */
enum {
	CPU_CLOCK_SAMPLED,
	CPU_CLOCK_SAMPLED_USER,
	CPU_CLOCK_EXACT,
};

/* clock_getcpuclockid knows only the exact clock, so the id is built here as the kernel does. */
static bool read_clock(int pid, unsigned kind, uint64_t *ns)
{
	struct timespec time = { 0 };
	const long result = SYS(SYS_clock_gettime, (clockid_t)(~(unsigned)pid << 3 | kind), &time);

	*ns = timespec_ns(time);
	return !result;
}

bool cpu_time_read(int pid, struct cpu_time *time)
{
	uint64_t exact, sampled, sampled_user;

	if (!read_clock(pid, CPU_CLOCK_SAMPLED_USER, &sampled_user) ||
	    !read_clock(pid, CPU_CLOCK_SAMPLED, &sampled) ||
	    !read_clock(pid, CPU_CLOCK_EXACT, &exact))
		return false;
	/* As the kernel does for rusage: the samples only divide the exact time. */
	time->user_ns = sampled_user < sampled
				? (uint64_t)((double)exact * (double)sampled_user / (double)sampled)
				: exact;
	time->system_ns = exact - time->user_ns;
	return true;
}
