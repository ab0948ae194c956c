/* The codes of reasons, which scripts may rely on. */
#include "collector/prepared/prepared.h"
#include "collector/reasons/reasons.h"
#include "formats/native/released_reasons.h"
#include "shm/events.h"
#include "shm/exec/unprobed.h"
#include "tests/support/harness.h"

SHELL_SUITE(collector_reasons);

static const struct reason **list_reasons(void)
{
	const struct reason **reasons = NULL;

	for (uint32_t number = 0; number < UNPROBED_COUNT; number++)
		arrput(reasons, reason_of_unprobed(number));
	for (uint32_t number = ARM_DECLINED + 1; number < ARM_STATUS_COUNT; number++)
		arrput(reasons, reason_of_arm_status(number));
	for (uint32_t number = UNARMABLE_NONE + 1; number < UNARMABLE_COUNT; number++)
		arrput(reasons, reason_of_unarmable(number));
	for (uint32_t number = 0; number < NOTE_COUNT; number++)
		arrput(reasons, reason_of_note(number));
	for (enum collector_reason number = 0; number < REASON_COUNT; number++)
		arrput(reasons, reason_of_collector(number));
	return reasons;
}

Test(collector_reasons, each_has_a_code_that_the_manual_lists)
{
	const char *manual = ok("sed -n '/^## Reasons/,/^## Marks/p' $SOURCE/docs/reading.md");
	const struct reason **reasons = list_reasons();

	array_each(reason, reasons) {
		char *quoted;

		cr_assert_not_null(*reason, "number %td has none", reason - reasons);
		quoted = memory_format("`%s`", *reason ? (*reason)->code : "");
		expect_within(manual, quoted);
		free(quoted);
	}
	arrfree(reasons);
}

Test(collector_reasons, the_words_of_an_earlier_trace_give_the_code_that_a_new_one_stores)
{
	const struct reason **reasons = list_reasons();
	int known = 0;

	array_each(reason, reasons) {
		const char *code = released_reason_code((*reason)->words);

		known += code != NULL;
		if (code)
			expect_text((*reason)->code, code);
	}
	/* Whoever rewords the start of one lowers this, and keeps its code. */
	cr_expect_eq(known, 51, "%d", known);
	arrfree(reasons);
}

#define CODES                                                                                      \
	"[.processes[] | .unprobed_reason_code, .untraced_modules[].reason_code, "                 \
	".notes[].text_code | values] + [.modules[].untraced_reason_code | values] | unique"

Test(collector_reasons, they_stand_beside_the_words_in_every_output_and_survive_a_merge)
{
	const char *codes = "[\"calls_cut\",\"injection_refused\",\"loader\"]";

	ok("deny ptrace onset record --modules '*' --temporal-profile-max-trace-length=1 "
	   "sh -c 'calls-static; true'");
	expect_text(query(CODES), codes);
	expect_text(query("[.processes[] | (.unprobed_reason == null) == "
			  "(.unprobed_reason_code == null)] | all"),
		    "true");
	/* Sampling rebuilds every table of the trace. */
	ok("onset merge -o trace.onset --temporal-profile-trace-reservoir-size=9 trace.onset");
	expect_text(query(CODES), codes);
	expect_text(ok("onset export --format chrome | "
		       "jq -r '.traceEvents[].args.unprobed_reason_code | values'"),
		    "injection_refused");
	expect_text(ok("onset export --format csv --table processes | grep -c "
		       "',\"injection_refused\",'"),
		    "1");
}

Test(collector_reasons, stored_files_of_earlier_versions_get_them)
{
	expect_text(ok("for file in $SOURCE/tests/data/version-[12].onset; do onset show --json "
		       "--calls $file | jq -c '" CODES "'; done"),
		    "[\"static\",\"taken_by_vfork\"]\n[]");
}

Test(collector_reasons, the_notes_of_faults_have_them)
{
	ok("deny perf onset record -e faults calls");
	expect_text(ok("onset faults --json | jq -c '[.notes_code, (.notes[] | .[:27])]'"),
		    "[[\"faults_refused\"],\"Page faults are not sampled\"]");
}
