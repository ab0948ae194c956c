/* `onset order`: its options, its output file and its messages. */
#include "collector/analysis/module_choice.h"
#include "collector/cli/command.h"
#include "collector/cli/deployment_options.h"
#include "collector/cli/destination.h"
#include "collector/cli/inputs.h"
#include "collector/cli/order_summary.h"
#include "collector/link/machine.h"
#include "collector/link/program_to_order.h"
#include "collector/order/order_file.h"
#include "collector/report/text.h"
#include "formats/base/output_file.h"

#include <errno.h>
#include <unistd.h>

enum {
	OPTION_MODULE = 256,
	OPTION_AGAINST,
	OPTION_LINKER,
	OPTION_LINK_MAP,
	OPTION_TEST_TRACES,
};

struct options {
	const char *output, *against, *map_path;
	char *pattern;
	enum linker linker;
	uint64_t test_count;
	struct deployment deployment;
	bool is_verbose;
};

struct job {
	struct options options;
	struct trace_set set;
	struct module_choice choice;
	struct link_map map;
	struct matched_program matched;
	const char *path; /* of the program */
	size_t training_count;
	struct order order;
};

static enum linker option_linker(void)
{
	if (!strcmp(optarg, linker_name(LINKER_MOLD)))
		exit_for_usage("mold has no option that orders functions. Link with lld, gold or "
			       "GNU ld (bfd).");
	for (enum linker linker = 0; linker < LINKER_COUNT; linker++)
		if (!strcmp(optarg, linker_name(linker)))
			return linker;
	exit_for_usage("--linker takes lld, gold or bfd (GNU ld), not \"%s\"", optarg);
}

static void parse_options(int count, char **arguments, struct options *options)
{
	for (int option; (option = next_option(count, arguments)) != -1;) {
		if (option == 'o') {
			options->output = optarg;
		} else if (option == 'v') {
			options->is_verbose = true;
		} else if (option == OPTION_AGAINST) {
			options->against = optarg;
		} else if (option == OPTION_LINKER) {
			options->linker = option_linker();
		} else if (option == OPTION_LINK_MAP) {
			options->map_path = optarg;
		} else if (option == OPTION_TEST_TRACES) {
			options->test_count = option_number("--num-test-traces", 0, UINT32_MAX);
		} else if (!deployment_options_take(option, &options->deployment)) {
			free(options->pattern);
			options->pattern = option_module_pattern();
		}
	}
}

static int make_order(struct job *job, struct error *error)
{
	const struct matched_program *matched = &job->matched;
	const size_t count = arrlenu(matched->start_ups);

	if (job->options.test_count && job->options.test_count >= count)
		return error_set(error, EINVAL,
				 "--num-test-traces must be smaller than the total number of "
				 "traces, which is %s.",
				 format_count(count).text);
	if (job->options.against || matched->counts.missing || matched->counts.nameless)
		summarise_matches(&job->set, matched, job->path, job->options.is_verbose);
	job->training_count = count - job->options.test_count;
	order_make(&job->order, matched, job->training_count,
		   job->options.map_path ? &job->map : NULL, job->options.linker,
		   job->options.deployment);
	if (job->order.called)
		return 0;
	if (job->order.fixed)
		return error_set(error, ENODATA,
				 "%s: the called functions are outside .text. If a linker script "
				 "put them there, pass the link's map as --link-map.",
				 job->path);
	if (job->options.against && matched->program.has_symbol_table)
		return error_set(error, ENODATA,
				 "%s: it has none of the called functions. Name a build of the "
				 "recorded program, or pick a library's traces with --module.",
				 job->path);
	return error_set(error, ENODATA,
			 "%s: no called function has a symbol, so a linker could not find them. "
			 "Record the unstripped binary, install its debug file, or name either "
			 "with --against.",
			 job->path);
}

/* A slip such as `-o app` must cost neither a trace, nor the program or its map. */
static int check_output(const struct job *job, char *const *traces, int count, struct error *error)
{
	const char *path = job->options.output;
	int result;

	if (!path)
		return 0;
	result = destination_check(path, traces, count, error);
	result = result ?: destination_spare_input(path, job->path, error);
	return result ?: destination_spare_input(path, job->options.map_path, error);
}

static int write_order(const struct job *job, struct error *error)
{
	const char *path = job->options.output;
	struct output_file output;
	uint8_t *text = NULL;
	int result;

	if (job->options.test_count) {
		char *line = memory_format(
			"# Total area under the page fault curve: %e\n",
			(double)predict_area(&job->order,
					     job->matched.start_ups + job->training_count,
					     job->options.test_count));

		bytes_put(&text, line, strlen(line));
		free(line);
	}
	order_file_write(&text, &job->order, &job->matched.program);
	if (!path || !strcmp(path, "-")) {
		result = write_fully(STDOUT_FILENO, text, arrlenu(text));
		result = result ? error_from_file(error, -result, "standard output", "write") : 0;
	} else {
		result = output_open(&output, path, OUTPUT_REPLACE, error)
				 ?: output_close(&output,
						 output_write(&output, text, arrlenu(text), error),
						 error);
	}
	arrfree(text);
	return result;
}

static struct read_ahead read_ahead_of(const struct job *job)
{
	return deployment_override(job->options.deployment, machine_read_ahead(job->path));
}

static void predict(const struct job *job, size_t first, size_t count, const char *whose)
{
	const struct cost_comparison costs =
		predict_costs(&job->order, &job->matched.program, job->matched.start_ups + first,
			      count, read_ahead_of(job));

	summarise_costs(&costs, whose);
}

static void warn_of_guesses(const struct job *job)
{
	const struct options *options = &job->options;

	if (!job->matched.has_sizes)
		tell("LLVM's profiles have no sizes or addresses. Name the program with --against, "
		     "to use those, place untraced functions and predict faults.");
	else if (!job->matched.is_whole)
		tell("%s is gone, changed or stripped, so only the traced functions are placed. "
		     "Name a build with --against, to place the others too.",
		     job->path);
	if (job->order.atoms.map_is_foreign && job->matched.has_sizes)
		warn_user("%s: its addresses are not those of %s, so only its section names are "
			  "used. Name the program of that link with --against.",
			  options->map_path, job->path);
	if (options->linker != LINKER_LLD && !options->map_path)
		warn_user("section names are guessed from symbols, which misses some. Link with "
			  "-Wl,-Map=FILE and pass that as --link-map, or use `onset link`.");
}

static void summarise(const struct job *job)
{
	const struct options *options = &job->options;
	/* A debug file has no code. */
	const uint64_t code_size = job->matched.program.code_size ?: job->choice.example->code_size;
	bool cannot_work;

	summarise_order(&job->order, job->path, job->training_count);
	if (job->matched.has_sizes)
		predict(job, 0, job->training_count, "a mean start-up");
	if (job->matched.has_sizes && options->test_count)
		predict(job, job->training_count, options->test_count, "a mean withheld start-up");
	warn_of_guesses(job);
	cannot_work =
		summarise_warnings(&job->set, job->choice.is_chosen, &job->matched, &job->order);
	if (summarise_payoff(code_size, read_ahead_of(job)) && !cannot_work)
		tell("next: link objects built with -ffunction-sections, using -fuse-ld=%s "
		     "-Wl,%s%s",
		     linker_name(options->linker), order_file_option(options->linker),
		     options->output && strcmp(options->output, "-") != 0 ? options->output
									  : "FILE");
}

static int run(int count, char **arguments)
{
	struct job job = { 0 };
	struct error error;
	int result;

	parse_options(count, arguments, &job.options);
	trace_set_init(&job.set);
	result = inputs_read(arguments + optind, count - optind, READ_ALL, &job.set, &error);
	result = result ?: module_choose(&job.set, job.options.pattern, &job.choice, &error);
	if (!result && job.choice.example->coverage.flags & COVERAGE_IS_GO)
		result = error_set(&error, ENOTSUP,
				   "%s: it is written in Go, whose linker takes no order. `onset "
				   "explain` shows what its start-up spends its time on.",
				   trace_text(&job.set, job.choice.example->path));
	if (!result && job.options.map_path)
		result = link_map_read(job.options.map_path, &job.map, &error);
	result = result
			 ?: program_to_order_find(&job.matched, &job.path, &job.set, &job.choice,
						  job.options.against, &error);
	result = result ?: check_output(&job, arguments + optind, count - optind, &error);
	result = result ?: make_order(&job, &error);
	result = result ?: write_order(&job, &error);
	if (!result)
		summarise(&job);
	order_free(&job.order);
	matched_program_free(&job.matched);
	link_map_free(&job.map);
	free(job.choice.is_chosen);
	free(job.options.pattern);
	trace_set_free(&job.set);
	return result ? report_error(&error) : EXIT_SUCCESS;
}

const struct command order_command = {
	.name = "order",
	.summary = "write a function order for the linker",
	.help = "usage: onset order [OPTIONS] [FILE...]\n"
		"\n"
		"Writes an order of one binary's functions that lets its start-ups read little of\n"
		"it. The summary goes to standard error. `onset link` does this and links too.\n"
		"\n"
		"  -o, --output FILE    where to write (default: standard output)\n"
		"  --module GLOB        the executable or library, by base name or whole path;\n"
		"                       needed if the traces come from several executables\n"
		"  --against ELF        order another build, or the unstripped twin of this one\n"
		"  --linker NAME        lld (the default), gold, or bfd for GNU ld\n"
		"  --link-map FILE      the binary's -Wl,-Map file, for the names of its sections\n"
		"  --num-test-traces N  withhold the last N traces, and score the order on "
		"them\n" DEPLOYMENT_HELP
		"  -v, --verbose        list every function that the binary lacks\n"
		"\n"
		"example:\n"
		"  onset order all.onset --module app > app.order\n"
		"  c++ -fuse-ld=lld -Wl,--symbol-ordering-file=app.order *.o -o app\n",
	.short_options = ":ho:v",
	.long_options =
		(const struct option[]){
			{ "output", required_argument, NULL, 'o' },
			{ "module", required_argument, NULL, OPTION_MODULE },
			{ "against", required_argument, NULL, OPTION_AGAINST },
			{ "linker", required_argument, NULL, OPTION_LINKER },
			{ "link-map", required_argument, NULL, OPTION_LINK_MAP },
			{ "num-test-traces", required_argument, NULL, OPTION_TEST_TRACES },
			DEPLOYMENT_OPTIONS,
			{ "verbose", no_argument, NULL, 'v' },
			HELP_OPTION,
			{ 0 } },
	.run = run,
};
