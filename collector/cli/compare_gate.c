#include "collector/cli/compare_gate.h"

#include "collector/cli/command.h"
#include "collector/report/comparison_report.h"
#include "formats/base/containers.h"
#include "shm/os/instructions.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

enum {
	EXIT_LIMIT_EXCEEDED = 3
};

int compare_gate_check_machine(const struct gate_limit *limits, struct error *error)
{
	array_each(limit, limits) {
		if (limit->metric == METRIC_INSTRUCTIONS) {
			const long counter = instructions_open(false, true);

			sys_close(counter);
			if (counter < 0)
				return error_set(error, ENOTSUP,
						 "--fail-if instructions: they cannot be counted "
						 "here, and `onset doctor` says why. Set the limit "
						 "on cpu or minor-faults instead.");
		}
		if (limit->metric == METRIC_READ_BYTES && access("/proc/self/io", F_OK))
			return error_set(error, ENOTSUP,
					 "--fail-if read-bytes: this kernel has no /proc/self/io, "
					 "and counts no reads. Set the limit on major-faults "
					 "instead.");
	}
	return 0;
}

static const char *why_unmeasured(enum metric metric)
{
	switch (metric) {
	case METRIC_MAX_RSS:
		return "a peak below that of the process that starts it is hidden. Set the limit "
		       "on minor-faults instead";
	case METRIC_INSTRUCTIONS:
		return "the counter was shared with another program. Stop other profilers";
	default:
		return "a process hid it, as a setuid program does. Set the limit on wall instead";
	}
}

static void tell_unmeasured(const struct gate_check *check)
{
	const struct metric_facts *metric = &metrics[check->limit.metric];
	struct error error;

	error_set(&error, 0, "%s: --fail-if %s cannot be judged, since %s %s was not measured: %s.",
		  check->command->name, metric->name,
		  isnan(check->median) ? "its" : "the first command's", metric->title,
		  why_unmeasured(check->limit.metric));
	report_error(&error);
}

static void tell_exceeded(const struct gate_check *check)
{
	const struct metric_facts *metric = &metrics[check->limit.metric];
	const double percent = ratio_as_percent(check->ratio.estimate);
	const char *name = check->command->name;

	if (check->limit.metric == METRIC_WALL)
		tell("%s: it is %.1f%% slower than the first command, and the limit is %g%%", name,
		     percent, check->limit.percent);
	else if (check->base_median > 0)
		tell("%s: its %s is %.1f%% above the first command's (%s against %s), and the "
		     "limit is %g%%",
		     name, metric->title, percent,
		     format_figure(metric->figure, check->median).text,
		     format_figure(metric->figure, check->base_median).text, check->limit.percent);
	else
		tell("%s: its %s is %s where the first command's is 0, and the limit is %g%%", name,
		     metric->title, format_figure(metric->figure, check->median).text,
		     check->limit.percent);
}

static void tell_doubt(const struct gate_check *check)
{
	const double percent = ratio_as_percent(check->ratio.high);

	if (check->limit.metric == METRIC_WALL)
		warn_user("%s: it passes, but may be up to %.1f%% slower. More runs would tell.",
			  check->command->name, percent);
	else
		warn_user("%s: it passes, but its %s may be up to %.1f%% higher. More runs would "
			  "tell.",
			  check->command->name, metrics[check->limit.metric].title, percent);
}

int compare_gate_tell(const struct gate_check *checks)
{
	int status = EXIT_SUCCESS;

	array_each(check, checks) {
		if (check->outcome == GATE_DOUBTFUL) {
			tell_doubt(check);
		} else if (check->outcome == GATE_EXCEEDED) {
			tell_exceeded(check);
			status = status ?: EXIT_LIMIT_EXCEEDED;
		} else if (check->outcome == GATE_UNMEASURED) {
			tell_unmeasured(check);
			status = EXIT_BAD_INPUT;
		}
	}
	return status;
}
