/* What limits an answer of `explain`. */
#include "collector/analysis/code_sites.h"
#include "collector/report/explain_words.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"
#include "formats/model/system_calls.h"
#include "shm/os/base_name.h"

#include <ctype.h>

static char *describe_polling(const char *refusal)
{
	char *text = memory_format("%s. Threads were looked at once a millisecond instead, and "
				   "page faults count as computing.",
				   refusal ?: "there were no perf events");

	*text = (char)toupper((unsigned char)*text);
	return text;
}

static void add_caveat(struct caveat **caveats, bool applies, const char *code, char *text)
{
	if (applies)
		arrput(*caveats, ((struct caveat){ code, text }));
	else
		free(text);
}

/* The module that computes the most in functions without a name, if that is notable, or NULL. */
static const char *find_nameless_module(const struct time_report *report)
{
	array_each(topic, report->topics) {
		uint64_t ns = topic->ns;

		array_each(part, topic->parts)
			ns -= is_named_function(part->key) ? part->ns : 0;
		if (topic->key.kind == TOPIC_COMPUTING && topic->key.module &&
		    ns > report->explanation.wall_ns / NOTABLE_PART && ns > topic->ns / 2)
			return topic->key.module;
	}
	return NULL;
}

static char *describe_nameless(const char *module)
{
	if (!strcmp(module, AREA_JIT))
		return memory_format("Generated code is named only if the runtime writes a perf "
				     "map, as with node "
				     "--perf-basic-prof or java -XX:+UnlockDiagnosticVMOptions "
				     "-XX:+DumpPerfMapAtExit.");
	return memory_format(
		"Most of the work in %s is in functions without a symbol. Install its debug "
		"symbols, or use a build that is not stripped, and record again.",
		base_name(module));
}

struct caveat *explain_caveats(const struct time_report *report)
{
	const struct explanation *all = &report->explanation;
	const char *nameless = find_nameless_module(report);
	struct caveat *caveats = NULL;

	add_caveat(&caveats, all->failed_runs, "failed",
		   all->runs == 1 ? memory_format("The command failed, or did not reach its goal.")
				  : memory_format("The command failed, or did not reach its goal, "
						  "in %s of the runs.",
						  format_count(all->failed_runs).text));
	add_caveat(&caveats, all->polled_runs, "no_perf_events", describe_polling(all->refusal));
	add_caveat(&caveats, all->unsampled_runs && !all->polled_runs, "no_samples",
		   memory_format("The kernel's time counts as computing, and no function is named "
				 "for either. Record with -e time."));
	add_caveat(
		&caveats, all->lost_samples, "samples_lost",
		memory_format("%s lost, so some computing has no function.",
			      format_amount(all->lost_samples, "sample was", "samples were").text));
	add_caveat(&caveats, all->lost_records, "switches_lost",
		   memory_format("%s of the kernel's records were lost, so some states are wrong. "
				 "Record again on a quieter machine.",
				 format_count(all->lost_records).text));
	add_caveat(&caveats, all->may_lack_processes, CHILDREN_UNSEEN_CODE,
		   memory_format("There may be more processes, whose time counts as a wait. "
				 "`onset show` says below which."));
	add_caveat(
		&caveats, report->system_calls.incomplete_images, SYSTEM_CALLS_UNSEEN_CODE,
		memory_format(
			"Some or all system calls of %s are not counted. `onset show` says why.",
			format_amount(report->system_calls.incomplete_images, "program", "programs")
				.text));
	add_caveat(&caveats, nameless, "no_symbols", describe_nameless(nameless ?: ""));
	add_caveat(&caveats, all->has_several_commands, "several_commands",
		   memory_format("These are means over different commands."));
	add_caveat(&caveats, all->cold_runs && all->cold_runs < all->runs, "cold_and_warm",
		   memory_format("These are means over cold and warm runs."));
	add_caveat(&caveats, all->other_runs, "runs_left_out",
		   memory_format("%s without the waits of the command itself left out.",
				 format_amount(all->other_runs, "run", "runs").text));
	return caveats;
}

const struct uncounted_calls explain_uncounted_calls[] = {
	{ "loading", "those that load a program, up to its first constructor" },
	{ "inline", "those that bypass the C library" },
	{ "ending", "exits and returns from signal handlers" },
	{ 0 },
};
