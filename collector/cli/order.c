#include "collector/analysis/order.h"

#include "collector/analysis/module_choice.h"
#include "collector/analysis/page_count.h"
#include "collector/cli/command.h"
#include "collector/cli/inputs.h"
#include "collector/report/text.h"
#include "formats/output_file.h"

#include <errno.h>

enum {
	OPTION_MODULE = 256,
	/* Read-ahead fetches this much in a few reads, in whatever order it is. */
	SMALL_CODE_BYTES = 2 << 20,
};

static int write_order(const char *path, const struct trace_set *set, text_id *names,
		       struct error *error)
{
	struct output_file output;
	uint8_t *text = NULL;
	int result = 0;

	array_each(name, names) {
		bytes_put(&text, trace_text(set, *name), strlen(trace_text(set, *name)));
		arrput(text, '\n');
	}
	if (!path || !strcmp(path, "-"))
		fwrite(text, 1, arrlenu(text), stdout);
	else
		result = output_open(&output, path, OUTPUT_REPLACE, error)
				 ?: output_close(&output,
						 output_write(&output, text, arrlenu(text), error),
						 error);
	arrfree(text);
	return result;
}

static struct short_text format_pages(double pages)
{
	return format_count((uint64_t)(pages * 2 + 1) / 2);
}

static void summarise(const struct trace_set *set, const struct trace_module *module,
		      struct start_up *start_ups, text_id *names)
{
	const struct page_counts pages = pages_count(set, start_ups, names);

	fflush(stdout);
	tell("ordered %s of %s from %s",
	     format_amount(arrlenu(names), "function", "functions").text,
	     trace_text(set, module->path),
	     format_amount(arrlenu(start_ups), "trace", "traces").text);
	tell("4 KiB pages of code touched by a mean start-up: %s before, %s after (floor %s)",
	     format_pages(pages.before).text, format_pages(pages.after).text,
	     format_pages(pages.floor).text);
	if (pages.unplaced)
		warn_user("%s no symbol, and cannot be ordered. Record the unstripped binary, or "
			  "install "
			  "its debug file.",
			  format_amount(pages.unplaced, "called function has",
					"called functions have")
				  .text);
	if (trace_lost_events(set))
		warn_user("the traces lost %s, so the order may lack functions. See `onset show`.",
			  format_amount(trace_lost_events(set), "event", "events").text);
	if (module->code_size < SMALL_CODE_BYTES)
		tell("with only %s KiB of code, ordering is unlikely to pay: the kernel reads most "
		     "of "
		     "it either way",
		     format_count((module->code_size + 1023) >> 10).text);
	else
		tell("next: link objects built with -ffunction-sections, using -fuse-ld=lld "
		     "-Wl,--symbol-ordering-file=FILE");
}

static int order_module(const struct trace_set *set, const struct module_choice *choice,
			const char *path, struct error *error)
{
	struct start_up *start_ups = start_ups_collect(set, choice->is_chosen);
	text_id *names = order_by_groups(set, start_ups);
	int result;

	if (names)
		result = write_order(path, set, names, error);
	else
		result = error_set(
			error, ENODATA,
			"%s: no called function has a symbol, so a linker could not find them. "
			"Record the unstripped binary, or install its debug file.",
			trace_text(set, choice->example->path));
	if (!result)
		summarise(set, choice->example, start_ups, names);
	arrfree(names);
	start_ups_free(start_ups);
	return result;
}

static int run(int count, char **arguments)
{
	struct module_choice choice = { 0 };
	const char *path = NULL;
	char *pattern = NULL;
	struct trace_set set;
	struct error error;
	int result;

	for (int option; (option = next_option(count, arguments)) != -1;) {
		if (option == 'o') {
			path = optarg;
		} else {
			free(pattern);
			pattern = option_module_pattern();
		}
	}
	trace_set_init(&set);
	result = inputs_read(arguments + optind, count - optind, READ_ALL, &set, &error) ?:
		 module_choose(&set, pattern, &choice, &error)				 ?:
			 order_module(&set, &choice, path, &error);
	free(choice.is_chosen);
	free(pattern);
	trace_set_free(&set);
	return result ? report_error(&error) : EXIT_SUCCESS;
}

const struct command order_command = {
	.name = "order",
	.summary = "write a function order for the linker",
	.help = "usage: onset order [OPTIONS] [FILE...]\n"
		"\n"
		"Writes one binary's called functions, in an order that packs its start-ups into\n"
		"few pages, for lld's --symbol-ordering-file. The summary goes to standard error.\n"
		"\n"
		"  -o, --output FILE    where to write (default: standard output)\n"
		"  --module GLOB        the executable or library, by base name or whole path;\n"
		"                       needed if the traces come from several executables\n"
		"\n"
		"example:\n"
		"  onset order all.onset --module app > app.order\n"
		"  c++ -fuse-ld=lld -Wl,--symbol-ordering-file=app.order *.o -o app\n",
	.short_options = ":ho:",
	.long_options =
		(const struct option[]){ { "output", required_argument, NULL, 'o' },
					 { "module", required_argument, NULL, OPTION_MODULE },
					 HELP_OPTION,
					 { 0 } },
	.run = run,
};
