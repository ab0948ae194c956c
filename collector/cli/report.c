#include "collector/analysis/difference.h"
#include "collector/cli/command.h"
#include "collector/cli/destination.h"
#include "collector/cli/inputs.h"
#include "collector/page/page.h"
#include "collector/report/text.h"

#define DEFAULT_REPORT "onset-report.html"

static void print_page(FILE *output, const void *page)
{
	fwrite(page, 1, arrlenu((const uint8_t *)page), output);
}

static int write_report(const struct trace_set *sets, char *const *paths, int count,
			const char *output, struct error *error)
{
	uint8_t *page = NULL;
	const int result = page_render(sets, paths, count, &page, error)
				   ?: destination_write(output, print_page, page, error);

	if (!result && strcmp(output, "-") != 0)
		tell("wrote %s (%s); open it in a browser", output,
		     format_size(arrlenu(page)).text);
	arrfree(page);
	return result;
}

static int run(int count, char **arguments)
{
	static char *const default_paths[] = { DEFAULT_TRACE };
	const char *output = DEFAULT_REPORT;
	struct trace_set sets[SIDE_COUNT];
	struct error error;
	char *const *paths;
	int sides, result;

	while (next_option(count, arguments) != -1)
		output = optarg;
	if (count - optind > SIDE_COUNT)
		exit_for_usage("report takes one file, or a before and an after; join more with "
			       "`onset merge`");
	paths = count > optind ? arguments + optind : default_paths;
	sides = count > optind ? count - optind : 1;
	result = destination_check(output, paths, sides, &error);
	for (int side = 0; side < sides; side++) {
		trace_set_init(&sets[side]);
		result = result ?: inputs_read(paths + side, 1, READ_ALL, &sets[side], &error);
	}
	result = result ?: write_report(sets, paths, sides, output, &error);
	for (int side = 0; side < sides; side++)
		trace_set_free(&sets[side]);
	return result ? report_error(&error) : EXIT_SUCCESS;
}

const struct command report_command = {
	.name = "report",
	.summary = "draw a trace, or a before and an after, as one HTML page",
	.help = "usage: onset report [-o FILE.html] [FILE [FILE]]\n"
		"\n"
		"Draws FILE (default " DEFAULT_TRACE ") as one page that needs no network: a time\n"
		"line of its processes, a map of each binary's pages, tables and advice. Two\n"
		"files are shown side by side, as before and after.\n"
		"\n"
		"  -o, --output FILE    write here (default " DEFAULT_REPORT "); - is standard\n"
		"                       output\n"
		"\n"
		"example:\n"
		"  onset record -e calls,faults -- ./app && onset report -o app.html\n",
	.short_options = ":ho:",
	.long_options = (const struct option[]){ { "output", required_argument, NULL, 'o' },
						 HELP_OPTION,
						 { 0 } },
	.run = run,
};
