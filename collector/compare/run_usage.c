#include "collector/compare/run_usage.h"

#include "collector/os/cpu_clocks.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "shm/os/page.h"
#include "shm/os/sys.h"

#include <fcntl.h>
#include <link.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_SIZE 512.0 /* the unit of ru_inblock */
#define KIBIBYTE 1024.0

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void raise_peak(double figures[FIGURE_COUNT], double kibibytes)
{
	if (kibibytes * KIBIBYTE > figures[FIGURE_PEAK_BYTES])
		figures[FIGURE_PEAK_BYTES] = kibibytes * KIBIBYTE;
}

void usage_add_ended(double figures[FIGURE_COUNT], const struct rusage *usage)
{
	figures[FIGURE_USER] += seconds_of(usage->ru_utime);
	figures[FIGURE_SYSTEM] += seconds_of(usage->ru_stime);
	figures[FIGURE_MINOR_FAULTS] += (double)usage->ru_minflt;
	figures[FIGURE_MAJOR_FAULTS] += (double)usage->ru_majflt;
	figures[FIGURE_READ_BYTES] += (double)usage->ru_inblock * BLOCK_SIZE;
	raise_peak(figures, (double)usage->ru_maxrss);
}

void usage_add_live(double figures[FIGURE_COUNT], const struct process_stat *process)
{
	const double tick = 1.0 / (double)sysconf(_SC_CLK_TCK);
	struct cpu_time own = { 0 };
	const double unit = cpu_time_read(process->pid, &own) ? 1.0 / SECOND : NAN;
	uint64_t number;

	figures[FIGURE_USER] +=
		(double)own.user_ns * unit + (double)process->children_user_ticks * tick;
	figures[FIGURE_SYSTEM] +=
		(double)own.system_ns * unit + (double)process->children_system_ticks * tick;
	figures[FIGURE_MINOR_FAULTS] +=
		(double)(process->minor_faults + process->children_minor_faults);
	figures[FIGURE_MAJOR_FAULTS] +=
		(double)(process->major_faults + process->children_major_faults);
	figures[FIGURE_READ_BYTES] +=
		process_read_number(process->pid, "io", "read_bytes:", &number) ? (double)number
										: NAN;
	if (process_read_number(process->pid, "status", "VmHWM:", &number))
		raise_peak(figures, (double)number);
}

struct page_range {
	uint64_t start, end;
};

struct constant_pages {
	struct page_range ranges[32];
	size_t count;
};

static int list_constant_pages(struct dl_phdr_info *module, size_t size, void *context)
{
	struct constant_pages *pages = context;

	(void)size;
	for (int index = 0; index < module->dlpi_phnum; index++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[index];
		const uint64_t start = module->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
		    pages->count < COUNT_OF(pages->ranges))
			pages->ranges[pages->count++] =
				(struct page_range){ page_ceiling(start),
						     page_floor(start + segment->p_memsz) };
	}
	return 0;
}

void usage_shed_own_memory(void)
{
	static const char reset_peak[] = "5";
	const int control = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
	struct constant_pages pages = { 0 };

	dl_iterate_phdr(list_constant_pages, &pages);
	/* Raw calls from here on, since the C library's would bring its pages back. */
	for (const struct page_range *range = pages.ranges; range < pages.ranges + pages.count;
	     range++)
		if (range->start < range->end)
			SYS(SYS_madvise, range->start, range->end - range->start, MADV_DONTNEED);
	SYS(SYS_write, control, reset_peak, 1);
	sys_close(control);
}

int counter_open(struct counted_event event)
{
	/* The caller never execs, so its own counter stays off. */
	struct perf_event_attr settings = {
		.size = sizeof(settings),
		.type = event.type,
		.config = event.config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.inherit = 1,
		.enable_on_exec = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return (int)syscall(SYS_perf_event_open, &settings, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

double counter_read(int counter)
{
	struct {
		uint64_t count, enabled_ns, running_ns;
	} reading;

	if (counter < 0 || read(counter, &reading, sizeof(reading)) != sizeof(reading) ||
	    !reading.running_ns || reading.running_ns < reading.enabled_ns)
		return NAN;
	return (double)reading.count;
}
