#include "collector/record/usage_ledger.h"

#include <sys/param.h>

enum {
	/* Memory can grow between a reading and the exec, and the kernel's counts lag. */
	INHERITANCE_SLACK_KIB = 512,
};

static void settle_cpu(struct image_usage *usage, const struct usage_ledger *ledger,
		       const struct usage_reading *reading, bool is_alone)
{
	const struct usage_reading *before = &ledger->at_exec;
	const uint64_t total = reading->user_us + reading->system_us;
	const uint64_t own = total - MIN(total, before->user_us + before->system_us);

	/* Only the sum is exact. The kernel divides it anew for each reading. */
	usage->user_us = MIN(reading->user_us - MIN(reading->user_us, before->user_us), own);
	usage->system_us = own - usage->user_us;
	usage->cpu_certainty = is_alone && (before->source || !ledger->has_earlier_image)
				       ? USAGE_EXACT
				       : USAGE_AT_MOST;
}

static void settle_peak(struct image_usage *usage, const struct usage_ledger *ledger,
			const struct usage_reading *reading, bool is_alone)
{
	uint64_t inherited = reading->inherited_peak_kib;

	if (reading->source != READ_BY_ITSELF) {
		inherited =
			ledger->has_earlier_image
				? ledger->at_exec.source ? ledger->at_exec.peak_kib : PEAK_UNKNOWN
				: inherited;
		inherited += INHERITANCE_SLACK_KIB;
	}
	usage->peak_kib = reading->own_peak_kib ?: reading->peak_kib;
	if (usage->peak_kib)
		usage->peak_certainty =
			reading->own_peak_kib || (is_alone && reading->peak_kib > inherited)
				? USAGE_EXACT
				: USAGE_AT_MOST;
}

static struct image_usage settle_last(const struct usage_ledger *ledger,
				      const struct usage_reading *own, struct usage_context context)
{
	const struct usage_reading *outside = &ledger->outside;
	const bool is_childless = outside->source == READ_BY_COLLECTOR
					  ? !outside->has_reaped
					  : !context.had_children && !ledger->may_hide_children;
	/* Another reading of one that was cut includes its stopping. */
	const bool is_timely = context.end != END_RUNNING || outside->source == READ_WHILE_RUNNING;
	const bool is_own_time = outside->source != READ_BY_PARENT || is_childless;
	struct image_usage usage = { 0 };

	if (own->source && context.end == END_EXIT) {
		settle_cpu(&usage, ledger, outside->source == READ_BY_COLLECTOR ? outside : own,
			   true);
		settle_peak(&usage, ledger, own, true);
	} else if (outside->source) {
		settle_cpu(&usage, ledger, outside, is_timely && is_own_time);
		settle_peak(&usage, ledger, outside, is_timely && is_childless);
	}
	return usage;
}

struct image_usage usage_settle(struct usage_ledger *ledger, const struct usage_reading *own,
				struct usage_context context)
{
	struct image_usage usage = { 0 };

	ledger->may_hide_children |= !context.sees_its_children;
	if (context.end != END_EXEC) {
		usage = settle_last(ledger, own, context);
	} else if (own->source) {
		settle_cpu(&usage, ledger, own, true);
		settle_peak(&usage, ledger, own, true);
	}
	/* It has no memory of its own. */
	if (context.is_vfork_child)
		usage.peak_kib = usage.peak_certainty = 0;
	ledger->at_exec = *own;
	ledger->has_earlier_image = own->source || !context.is_vfork_child;
	return usage;
}
