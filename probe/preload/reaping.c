#include "probe/preload/reaping.h"

#include "probe/core/recorder.h"
#include "probe/core/resources.h"

#include <sys/wait.h>

/* With these a wait returns threads too, which are no processes. */
#define TRACER_OPTIONS (__WALL | __WCLONE)

void reaping_record(int child, int status, int options, const struct rusage *usage)
{
	const struct event_reaped event = { child, status };

	if (child <= 0 || options & TRACER_OPTIONS || !(WIFEXITED(status) || WIFSIGNALED(status)) ||
	    !recorder_is_ready())
		return;
	if (usage)
		resources_record_child(child, usage, WIFSIGNALED(status));
	if (usage && recorder_wants(POOL_RECORD_FAULTS))
		recorder_put_usage(child, usage);
	recorder_describe(EVENT_REAPED, recorder_now(), &event, sizeof(event), NULL, NULL);
}

void reaping_record_info(const siginfo_t *info, int options)
{
	if (!info || options & WNOWAIT)
		return;
	if (info->si_code == CLD_EXITED)
		reaping_record(info->si_pid, W_EXITCODE(info->si_status, 0), options, NULL);
	else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
		reaping_record(info->si_pid, W_EXITCODE(0, info->si_status), options, NULL);
}
