#include "probe/core/resources.h"

#include "probe/core/recorder_state.h"
#include "shm/exec/session.h"

#include <fcntl.h>
#include <string.h>

enum {
	/* A look at /proc takes about 30 us, which from here on is a hundredth or less. */
	LEAST_CPU_US_FOR_PROC = 3000,
};

static bool read_own(struct rusage *usage)
{
	return recorder_is_ready() && !recorder_is_restricted() &&
	       !SYS(SYS_getrusage, RUSAGE_SELF, usage);
}

static uint64_t microseconds_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

static struct event_resources event_of(int32_t child, const struct rusage *usage)
{
	return (struct event_resources){ .child = child,
					 .peak_kib = (uint32_t)usage->ru_maxrss,
					 .user_us = microseconds_of(usage->ru_utime),
					 .system_us = microseconds_of(usage->ru_stime) };
}

void resources_note_inherited(void)
{
	struct rusage usage = { 0 };

	recorder.process->inherited_peak_kib =
		read_own(&usage) ? (uint32_t)usage.ru_maxrss : UINT32_MAX;
}

/* The peak of this address space alone, or 0. Apart, so that only this costs so much stack. */
__attribute__((noinline)) static uint32_t read_own_peak_kib(void)
{
	static const char label[] = "\nVmHWM:";
	const long fd = SYS(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
	char text[1024] = "", *next = text;
	uint64_t peak_kib = 0;

	if (fd >= 0)
		SYS(SYS_read, fd, text, sizeof(text) - 1);
	sys_close(fd);
	while (*next && strncmp(next, label, strlen(label)) != 0)
		next++;
	while (*next && (*next < '0' || *next > '9'))
		next++;
	/* The unit shows that the read did not end within the number. */
	return *parse_number(next, &peak_kib, 10) == ' ' ? (uint32_t)peak_kib : 0;
}

void resources_record_own(void)
{
	struct rusage usage = { 0 };
	struct event_resources event;

	if (!read_own(&usage))
		return;
	event = event_of(0, &usage);
	event.inherited_peak_kib = recorder.process->inherited_peak_kib;
	if (event.peak_kib <= event.inherited_peak_kib &&
	    event.user_us + event.system_us >= LEAST_CPU_US_FOR_PROC)
		event.own_peak_kib = read_own_peak_kib();
	recorder_describe(EVENT_RESOURCES, recorder_now(), &event, sizeof(event), NULL, NULL);
}

void resources_record_before_exec(bool will_be_probed)
{
	/* A vfork child's microseconds are not worth a reading, and count in its program. One that
	 * is not probed needs it, since it cannot tell what peak it inherited. */
	if (recorder_is_ready() && !(will_be_probed && recorder.process->vfork_children.count))
		resources_record_own();
}

void resources_record_child(int32_t child, const struct rusage *usage, bool was_killed)
{
	struct event_resources event = event_of(child, usage);
	struct rusage own = { 0 };

	/* One that exits tells its own figures, unless it is not probed. */
	event.inherited_peak_kib =
		was_killed && read_own(&own) ? (uint32_t)own.ru_maxrss : UINT32_MAX;
	recorder_describe(EVENT_RESOURCES, recorder_now(), &event, sizeof(event), NULL, NULL);
}
