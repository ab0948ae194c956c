#include "collector/cli/command.h"
#include "collector/cli/inputs.h"
#include "collector/report/text.h"
#include "formats/native_writer.h"

#include <signal.h>

static int write_merged(const char *path, const struct trace_set *set, struct error *error)
{
	struct output_file output;

	/* A file size limit then fails the write, which leaves no half-written file behind. */
	signal(SIGXFSZ, SIG_IGN);
	return output_open(&output, path, OUTPUT_REPLACE, error)
		       ?: output_close(&output, native_write_set(&output, set, error), error);
}

static int run(int count, char **arguments)
{
	const char *path = DEFAULT_TRACE, *extension;
	bool is_quiet = false;
	struct trace_set set;
	struct error error;
	int result;

	for (int option; (option = next_option(count, arguments)) != -1;) {
		if (option == 'o')
			path = optarg;
		else
			is_quiet = true;
	}
	if (optind == count)
		exit_for_usage("merge needs the files to merge");
	extension = strrchr(path, '.') ?: "";
	if (!strcmp(extension, ".proftext") || !strcmp(extension, ".profdata"))
		exit_for_usage("%s: this onset does not write LLVM's formats; name a .onset file",
			       path);
	trace_set_init(&set);
	result = inputs_read(arguments + optind, count - optind, READ_ALL, &set, &error)
			 ?: write_merged(path, &set, &error);
	if (!result && !is_quiet)
		tell("merged %s from %s into %s",
		     format_amount(trace_samples(&set), "trace", "traces").text,
		     format_amount((uint64_t)(count - optind), "file", "files").text, path);
	trace_set_free(&set);
	return result ? report_error(&error) : EXIT_SUCCESS;
}

const struct command merge_command = {
	.name = "merge",
	.summary = "join traces from several runs or machines into one file",
	.help = "usage: onset merge [OPTIONS] FILE...\n"
		"\n"
		"Joins traces, and keeps everything in them. The output may be one of the inputs.\n"
		"It is replaced only when the merge has succeeded.\n"
		"\n"
		"  -o, --output FILE    where to write (default " DEFAULT_TRACE ")\n"
		"  -q, --quiet          print only warnings and errors\n"
		"\n"
		"example:\n"
		"  onset merge -o all.onset a.onset b.onset\n",
	.short_options = ":ho:q",
	.long_options = (const struct option[]){ { "output", required_argument, NULL, 'o' },
						 { "quiet", no_argument, NULL, 'q' },
						 HELP_OPTION,
						 { 0 } },
	.run = run,
};
