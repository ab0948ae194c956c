#include "collector/cli/start_up_messages.h"

#include "collector/analysis/module_match.h"
#include "collector/cli/command.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"

#include <string.h>

enum {
	LISTED_FILES = 6
};

const char *option_goal(const char *option)
{
	if (!*optarg)
		exit_for_usage("%s needs a value that is not empty", option);
	return optarg;
}

char *describe_goal(const struct goal *goal)
{
	if (goal->mark && goal->text)
		return memory_format("the mark \"%s\" or the output \"%s\"", goal->mark,
				     goal->text);
	return memory_format("the %s \"%s\"", goal->mark ? "mark" : "output",
			     goal->mark ?: goal->text);
}

void warn_of_stopping(uint64_t killed_runs, uint64_t survivors)
{
	if (killed_runs)
		warn_user("%s did not end on SIGTERM, and got SIGKILL",
			  format_amount(killed_runs, "run", "runs").text);
	if (survivors)
		warn_user("%s could not be stopped, as happens to another user's; see `ps`",
			  format_amount(survivors, "process", "processes").text);
}

/* NULL if there are none. The caller frees it. */
static char *list_files(const struct cold_tally *tally, enum warmth warmth)
{
	char *list = NULL;
	size_t count = 0;

	array_each(file, tally->warm_files) {
		char *earlier = list;

		if (file->warmth != warmth || ++count > LISTED_FILES)
			continue;
		list = memory_format("%s%s%s", list ?: "", list ? ", " : "",
				     warmth == WARMTH_SHARED_WITH_ONSET ? base_name(file->path)
									: file->path);
		free(earlier);
	}
	if (count > LISTED_FILES) {
		char *shown = list;

		list = memory_format("%s and %zu more", shown, count - LISTED_FILES);
		free(shown);
	}
	return list;
}

static void warn_of_runs(const struct cold_tally *tally, const char *prefix, enum coldness coldness,
			 const char *verdict)
{
	const uint64_t total =
		tally->runs[RUN_WARM] + tally->runs[RUN_PARTLY_COLD] + tally->runs[RUN_COLD];

	if (tally->runs[coldness] && total == 1)
		warn_user("%sthe run was %s", prefix, verdict);
	else if (tally->runs[coldness])
		warn_user("%s%s of %s runs %s %s", prefix, format_count(tally->runs[coldness]).text,
			  format_count(total).text, tally->runs[coldness] == 1 ? "was" : "were",
			  verdict);
}

void warn_of_warmth(const struct cold_tally *tally, const char *command, bool is_quiet)
{
	static const char *const reasons[] = {
		[WARMTH_SHARED_WITH_ONSET] = "in use by onset and nearly every other process",
		[WARMTH_MEMORY_FILE_SYSTEM] = "on tmpfs, which has no disk. Run a copy from a disk",
		[WARMTH_IN_USE] = "mapped by another process, or on a file system that keeps its "
				  "pages. End that process, or use a copy on a plain disk",
		[WARMTH_UNREADABLE] = "gone or not readable. Check the permissions",
		[WARMTH_UNFORESEEN] =
			"not known until the command had used them. With -r, the later "
			"runs evict them",
		[WARMTH_OF_COPY] = "the armed copy in the cache cannot be evicted. Set "
				   "XDG_CACHE_HOME to a folder on a disk, or use -e none",
	};
	char *prefix = memory_format("%s%s", command ?: "", command ? ": " : "");

	warn_of_runs(tally, prefix, RUN_WARM, "warm, not cold");
	warn_of_runs(tally, prefix, RUN_PARTLY_COLD, "partly warm, not cold");
	for (enum warmth warmth = WARMTH_NONE + 1; warmth < COUNT_OF(reasons); warmth++) {
		char *list = list_files(tally, warmth);

		if (list && warmth != WARMTH_SHARED_WITH_ONSET)
			warn_user("%sstayed warm: %s: %s.", prefix, list, reasons[warmth]);
		else if (list && !is_quiet)
			tell("stayed warm: %s: %s", list, reasons[warmth]);
		free(list);
	}
	if (tally->blind_spot)
		warn_user("%sif %s program started others, they are unknown and stayed warm. "
			  "%s",
			  prefix, tally->blind_spot == UNPROBED_STATIC ? "a static" : "an unprobed",
			  command ? "Finding them needs ptrace or perf events; see `onset doctor`."
				  : "Recording with -e faults finds them.");
	if (tally->lacks_data && command)
		warn_user("%sdata files may have stayed warm: ptrace, which finds them, could not "
			  "follow all of it. `onset prefetch` shows why.",
			  prefix);
	else if (tally->lacks_data && !is_quiet)
		tell("data files that no command line names stayed warm; --evict LIST evicts them, "
		     "and so does -r with -e syscalls");
	if (tally->prepared_runs)
		warn_user("%s had to prepare a binary, which reads all of it. Record again.",
			  format_amount(tally->prepared_runs, "run", "runs").text);
	if (tally->has_armed_copies && !is_quiet)
		tell("the code ran from armed copies, so the reads are not those of a plain cold "
		     "start; -e none and `onset compare --cold` give those");
	free(prefix);
}
