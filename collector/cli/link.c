/* `onset link`: its options, and the words for each ending of the link pipeline. */
#include "collector/cli/command.h"
#include "collector/cli/deployment_options.h"
#include "collector/cli/ending.h"
#include "collector/cli/inputs.h"
#include "collector/cli/link_finding.h"
#include "collector/cli/link_options_advice.h"
#include "collector/cli/order_summary.h"
#include "collector/link/pipeline.h"
#include "collector/report/text.h"

#include <sys/wait.h>

#define PLACEMENT_REMEDY "Put `onset link` right before the compiler or the linker."

enum {
	OPTION_PROFILE = 256,
	OPTION_MODULE,
};

struct options {
	char **profiles; /* an array */
	char *pattern;
	struct deployment deployment;
	bool is_quiet;
};

static void summarise(const struct link_result *result, bool is_quiet)
{
	const struct matched_program *plain = &result->plain;
	const struct verification *verification = &result->verification;
	const struct order *order = &result->order;
	char *finding = describe_finding(result);

	if (!is_quiet || plain->counts.nameless || plain->counts.missing > order->called)
		summarise_matches(&result->set, plain, result->line.output, false);
	if (!is_quiet) {
		summarise_order(order, result->line.output, arrlenu(plain->start_ups));
		tell("checked in the result: %s moved %s of %s to their place",
		     linker_name(result->map.linker), format_count(verification->followed).text,
		     format_amount(order->hot_count, "section", "sections").text);
		if (verification->finding == FINDING_ORDERED)
			tell("%s", finding);
		summarise_costs(&verification->costs, "a mean start-up");
		summarise_payoff(plain->program.code_size, verification->costs.read_ahead);
		advise_link_options(result);
	}
	summarise_losses(&result->set, result->poorly_covered);
	if (verification->finding == FINDING_PARTLY_ORDERED)
		warn_user("%s is only partly ordered: %s", result->line.output, finding);
	else
		warn_of_shared_sections(&plain->program, order);
	free(finding);
}

/* Why the output is not ordered, for an ending that is only a warning. Otherwise NULL. */
static char *describe_cause(const struct link_result *result)
{
	switch (result->ending) {
	case LINK_ORDERED:
	case LINK_NOT_A_LINK:
	case LINK_NOT_LAUNCHED:
	case LINK_COMMAND_FAILED:
	case LINK_OWN_FAILURE:
	case LINK_NO_PROGRAM_SEEN:
	case LINK_GO:
		break;
	case LINK_TAKEN_FOR_COMPILE:
		return memory_format("an option such as -c made the command look like a compile "
				     "step. " PLACEMENT_REMEDY);
	case LINK_PARTIAL:
		return memory_format(
			"a partial link (-r) fixes no addresses. Order the final link.");
	case LINK_RUNS_ONLY_ONCE:
		return memory_format("the command reads or writes a pipe or a device, so it cannot "
				     "run twice. Give it files.");
	case LINK_HAS_OWN_ORDER:
		return memory_format("the command has an order already. Take out %s.",
				     result->line.own_order);
	case LINK_MAP_REJECTED:
		return memory_format(
			"the command fails when it is given the linker's -Map. " PLACEMENT_REMEDY);
	case LINK_MAP_NOT_WRITTEN:
		return memory_format("the command wrote no link map when asked. " PLACEMENT_REMEDY);
	case LINK_MAP_WITHOUT_CODE:
		return memory_format("its link map shows no code. Link with lld, gold or GNU ld.");
	case LINK_MOLD:
		return memory_format("mold has no option that orders functions. Link with "
				     "-fuse-ld=lld, gold or bfd.");
	case LINK_BFD_WITH_SCRIPT:
		return memory_format("GNU ld has a script of its own. Put the lines from `onset "
				     "order --linker bfd` into it, or link with lld.");
	case LINK_BFD_WITH_TEXT_ADDRESS:
		return memory_format(
			"GNU ld would put the ordered code outside .text, away from the address "
			"that the command gives it. Use -Ttext-segment, or link with lld.");
	case LINK_OUTPUT_MISSING:
		return memory_format("the command wrote no such file. Name its output with -o.");
	case LINK_OUTPUT_UNREADABLE:
		return memory_format("%s", result->error.message);
	case LINK_OUTPUT_WITHOUT_SYMBOLS:
		return memory_format("it has no symbols. Strip it after the link, or with -s.");
	case LINK_OUTPUT_NOT_THE_LINKERS:
		return memory_format(
			"it is not the file that the linker wrote. Name that with -o.");
	case LINK_OUTPUT_WITHOUT_CALLED_FUNCTIONS:
		if (result->plain.counts.nameless > result->plain.counts.missing)
			return memory_format(
				"the called functions were recorded without a symbol, so they "
				"cannot be found in it. Record a build that is not stripped.");
		return memory_format("it has none of the called functions. Record this program, "
				     "with its symbols.");
	case LINK_ORDER_REJECTED:
		return memory_format(
			"the link with the order failed, as shown above. Try another linker.");
	case LINK_NOT_VERIFIED:
		return describe_finding(result);
	}
	return NULL;
}

/* Returns a status as from wait. */
static int report_ending(const struct link_result *result, bool is_quiet)
{
	char *cause;

	if (result->ending == LINK_NOT_LAUNCHED)
		return W_EXITCODE(end_for_launch(result->launch_result, &result->error), 0);
	if (result->ending == LINK_OWN_FAILURE) {
		const int own_status = report_error(&result->error);

		tell("the command has run as it was given, without an order");
		return W_EXITCODE(own_status, 0);
	}
	if (result->ending == LINK_ORDERED)
		summarise(result, is_quiet);
	if (result->ending == LINK_NO_PROGRAM_SEEN)
		warn_user("nothing is ordered: %s wrote no program at a path that -o gives. If it "
			  "links one, name that with -o, or put `onset link` right before the "
			  "compiler or the linker.",
			  result->line.words[0]);
	if (result->ending == LINK_GO)
		warn_user("nothing is ordered: Go's linker takes no order. Run the command without "
			  "`onset link`.");
	cause = describe_cause(result);
	if (cause)
		warn_user("%s is not ordered: %s", result->line.output, cause);
	free(cause);
	return result->status;
}

static int read_profiles(void *context, struct trace_set *set, struct error *error)
{
	const struct options *options = context;

	return inputs_read(options->profiles, (int)arrlen(options->profiles), READ_ALL, set, error);
}

static void parse_options(int count, char **arguments, struct options *options)
{
	for (int option; (option = next_option(count, arguments)) != -1;) {
		if (option == 'q') {
			options->is_quiet = true;
		} else if (option == OPTION_PROFILE) {
			arrput(options->profiles, optarg);
		} else if (!deployment_options_take(option, &options->deployment)) {
			free(options->pattern);
			options->pattern = option_module_pattern();
		}
	}
	if (optind == count)
		exit_for_usage("link needs a command, as in `onset link --profile app.onset -- c++ "
			       "*.o -o app`");
}

static int run(int count, char **arguments)
{
	struct options options = { 0 };
	struct link_request request = { .read_traces = read_profiles, .context = &options };
	struct link_result result;
	int status;

	parse_options(count, arguments, &options);
	request.words = arguments + optind;
	request.deployment = options.deployment;
	request.module_pattern = options.pattern;
	link_pipeline_run(&request, &result);
	status = report_ending(&result, options.is_quiet);
	link_result_free(&result);
	arrfree(options.profiles);
	free(options.pattern);
	return end_as(status);
}

const struct command link_command = {
	.name = "link",
	.summary = "run a link command with the order that its linker takes",
	.help = "usage: onset link --profile FILE [OPTIONS] [--] LINK COMMAND...\n"
		"\n"
		"Links once as usual, orders the result from the traces, links again with the\n"
		"option of lld, gold or GNU ld, and checks that the called functions came\n"
		"together. Where it cannot, it says why and leaves the usual output. A command\n"
		"that is no link, such as ar, just runs. It ends as the command did.\n"
		"\n"
		"  --profile FILE       the traces, of this build or an earlier one; repeatable\n"
		"                       (default " DEFAULT_TRACE ")\n"
		"  --module GLOB        whose traces to use (default: the most like the "
		"output)\n" DEPLOYMENT_HELP
		"  -q, --quiet          print only warnings and errors\n"
		"\n"
		"example:\n"
		"  onset record -o app.onset -- ./app\n"
		"  onset link --profile app.onset -- c++ *.o -o app\n",
	.short_options = "+:hq",
	.long_options =
		(const struct option[]){ { "profile", required_argument, NULL, OPTION_PROFILE },
					 { "module", required_argument, NULL, OPTION_MODULE },
					 { "quiet", no_argument, NULL, 'q' },
					 DEPLOYMENT_OPTIONS,
					 HELP_OPTION,
					 { 0 } },
	.wraps_a_command = true,
	.run = run,
};
