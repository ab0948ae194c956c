#include "collector/cli/compare_options.h"

#include "collector/cli/command.h"
#include "collector/cli/spelling.h"
#include "collector/cli/start_up_messages.h"
#include "formats/base/containers.h"

#include <string.h>

enum {
	OPTION_COLD = 256,
	OPTION_UNTIL,
	OPTION_UNTIL_OUTPUT,
	OPTION_TIMEOUT,
	OPTION_FAIL_IF_SLOWER,
	OPTION_FAIL_IF,
	OPTION_CONFIDENCE,
	OPTION_EXPORT_JSON,
	OPTION_EXPORT_CSV,
	OPTION_SHOW_OUTPUT,
	DEFAULT_FEWEST_ROUNDS = 10,
	DEFAULT_MOST_ROUNDS = 1000,
	MAX_ROUNDS = 1000 * 1000,
	MAX_PERCENT = 100 * 1000,
};

const char compare_help[] =
	"usage: onset compare [OPTIONS] 'COMMAND'...\n"
	"\n"
	"Runs the commands without the probe, in shuffled rounds, and says for each whether\n"
	"it is faster or slower than the first.\n"
	"\n"
	"  -r, --runs N              run each N times (default: for about 3 s, between\n"
	"                            -m, --min-runs, 10, and -M, --max-runs, 1,000)\n"
	"  -w, --warmup N            first run each N times without measuring\n"
	"  -p, --prepare COMMAND     run this before each run; give one, or one for each\n"
	"  -s, --setup COMMAND       the same, once before all the runs\n"
	"  -c, --cleanup COMMAND     the same, once after them\n"
	"  -i, --ignore-failure      measure runs that fail too\n"
	"  -n, --command-name NAME   what to call the next command\n"
	"  -S, --shell SHELL         run the commands with this (default: " DEFAULT_SHELL
	" if any\n"
	"                            of them needs a shell); -N for none\n"
	"  --cold                    evict the programs and their files before each run\n"
	"  --until MARK              measure up to this mark, and then stop the command\n"
	"  --until-output TEXT       the same, when it has written this text\n"
	"  --timeout SECONDS         stop a run that takes longer, as a failure\n"
	"  --fail-if-slower PERCENT  exit with 3 if a command is slower by more than that\n"
	"  --fail-if METRIC=PERCENT  the same for wall, cpu, minor-faults, major-faults,\n"
	"                            max-rss, read-bytes or instructions; repeatable\n"
	"  --confidence PERCENT      of the verdicts (default 95)\n"
	"  --export-json FILE        write hyperfine's JSON, and more; - is standard output\n"
	"  --export-csv FILE         the same for its CSV, with a row for each command\n"
	"  --show-output             let the commands write to onset's output\n"
	"\n"
	"example:\n"
	"  onset compare --cold './app --version' './app-ordered --version'\n";

const char compare_short_options[] = ":hr:m:M:w:p:s:c:in:S:N";

const struct option compare_long_options[] = {
	{ "runs", required_argument, NULL, 'r' },
	{ "min-runs", required_argument, NULL, 'm' },
	{ "max-runs", required_argument, NULL, 'M' },
	{ "warmup", required_argument, NULL, 'w' },
	{ "prepare", required_argument, NULL, 'p' },
	{ "setup", required_argument, NULL, 's' },
	{ "cleanup", required_argument, NULL, 'c' },
	{ "ignore-failure", no_argument, NULL, 'i' },
	{ "command-name", required_argument, NULL, 'n' },
	{ "shell", required_argument, NULL, 'S' },
	{ "cold", no_argument, NULL, OPTION_COLD },
	{ "until", required_argument, NULL, OPTION_UNTIL },
	{ "until-output", required_argument, NULL, OPTION_UNTIL_OUTPUT },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "fail-if-slower", required_argument, NULL, OPTION_FAIL_IF_SLOWER },
	{ "fail-if", required_argument, NULL, OPTION_FAIL_IF },
	{ "confidence", required_argument, NULL, OPTION_CONFIDENCE },
	{ "export-json", required_argument, NULL, OPTION_EXPORT_JSON },
	{ "export-csv", required_argument, NULL, OPTION_EXPORT_CSV },
	{ "show-output", no_argument, NULL, OPTION_SHOW_OUTPUT },
	HELP_OPTION,
	{ 0 },
};

static double parse_percent(const char *option, const char *text, double lowest, double highest)
{
	char *end;
	const double percent = strtod(text, &end);

	if (end == text || (*end && strcmp(end, "%") != 0) ||
	    !(percent >= lowest && percent <= highest))
		exit_for_usage("%s takes a percentage from %g to %g, not \"%s\"", option, lowest,
			       highest, text);
	return percent;
}

/* As with any option, the last one for a metric holds. */
static void set_limit(struct compare_options *options, enum metric metric, double percent)
{
	array_each(limit, options->limits) {
		if (limit->metric == metric) {
			limit->percent = percent;
			return;
		}
	}
	arrput(options->limits, ((struct gate_limit){ metric, percent }));
}

static void take_limit(struct compare_options *options)
{
	const size_t length = strcspn(optarg, "=");
	struct nearest nearest = nearest_to(optarg, length);

	if (!optarg[length])
		exit_for_usage("--fail-if takes METRIC=PERCENT, such as cpu=5, not \"%s\"", optarg);
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const char *name = metrics[metric].name;

		if (strlen(name) == length && !strncmp(name, optarg, length)) {
			set_limit(options, metric,
				  parse_percent("--fail-if", optarg + length + 1, 0, MAX_PERCENT));
			return;
		}
		nearest_consider(&nearest, "", name);
	}
	exit_for_usage("--fail-if knows no metric \"%.*s\"%s", (int)length, optarg,
		       nearest.question);
}

static const char *option_export_path(void)
{
	return strcmp(optarg, "/dev/stdout") ? optarg : "-";
}

/* Returns whether the option was one of those that say how to run. */
static bool take_run_option(struct benchmark_options *options, int option)
{
	switch (option) {
	case 'r':
		options->fewest_rounds = options->most_rounds = option_number("-r", 1, MAX_ROUNDS);
		break;
	case 'm':
		options->fewest_rounds = option_number("-m", 1, MAX_ROUNDS);
		break;
	case 'M':
		options->most_rounds = option_number("-M", 1, MAX_ROUNDS);
		break;
	case 'w':
		options->warmups = option_number("-w", 0, MAX_ROUNDS);
		break;
	case 'i':
		options->ignores_failure = true;
		break;
	case OPTION_COLD:
		options->is_cold = true;
		break;
	case OPTION_UNTIL:
		options->limits.goal.mark = option_goal("--until");
		break;
	case OPTION_UNTIL_OUTPUT:
		options->limits.goal.text = option_goal("--until-output");
		break;
	case OPTION_TIMEOUT:
		options->limits.timeout_ns = option_seconds_as_ns("--timeout");
		break;
	case OPTION_SHOW_OUTPUT:
		options->shows_output = true;
		break;
	default:
		return false;
	}
	return true;
}

static void take_other_option(struct compare_options *options, int option)
{
	switch (option) {
	case 'p':
		arrput(options->prepares, optarg);
		break;
	case 's':
		arrput(options->setups, optarg);
		break;
	case 'c':
		arrput(options->cleanups, optarg);
		break;
	case 'n':
		arrput(options->names, optarg);
		break;
	case 'S':
		options->shell = optarg;
		break;
	case 'N':
		options->shell = "none";
		break;
	case OPTION_FAIL_IF_SLOWER:
		set_limit(options, METRIC_WALL,
			  parse_percent("--fail-if-slower", optarg, 0, MAX_PERCENT));
		break;
	case OPTION_FAIL_IF:
		take_limit(options);
		break;
	case OPTION_CONFIDENCE:
		options->confidence = parse_percent("--confidence", optarg, 50, 99.99) / 100;
		break;
	case OPTION_EXPORT_CSV:
		options->exports[EXPORT_CSV] = option_export_path();
		break;
	default:
		options->exports[EXPORT_JSON] = option_export_path();
	}
}

static void settle_rounds(struct benchmark_options *options)
{
	if (!options->most_rounds)
		options->most_rounds = options->fewest_rounds > DEFAULT_MOST_ROUNDS
					       ? options->fewest_rounds
					       : DEFAULT_MOST_ROUNDS;
	if (!options->fewest_rounds)
		options->fewest_rounds = options->most_rounds < DEFAULT_FEWEST_ROUNDS
						 ? options->most_rounds
						 : DEFAULT_FEWEST_ROUNDS;
	if (options->fewest_rounds > options->most_rounds)
		exit_for_usage("--min-runs is above --max-runs");
}

/* All or none: a shell's start must not count against only some of the commands. */
static const char *choose_shell(const struct compare_options *options)
{
	if (options->shell && !strcmp(options->shell, "none"))
		return NULL;
	if (options->shell)
		return strcmp(options->shell, "default") ? options->shell : DEFAULT_SHELL;
	array_each(command, options->commands)
		if (command_line_needs_shell(*command))
			return DEFAULT_SHELL;
	return NULL;
}

static void check_count(const char *option, const char **values, size_t commands)
{
	if (arrlenu(values) > 1 && arrlenu(values) != commands)
		exit_for_usage("give %s once, or once for each command", option);
}

static void check_options(const struct compare_options *options)
{
	const size_t count = arrlenu(options->commands);

	if (!count)
		exit_for_usage("compare needs commands, each in quotes");
	array_each(command, options->commands)
		if (!(*command)[strspn(*command, " \t\n")])
			exit_for_usage("command %td is empty", command - options->commands + 1);
	check_count("--prepare", options->prepares, count);
	check_count("--setup", options->setups, count);
	check_count("--cleanup", options->cleanups, count);
	if (arrlenu(options->names) > count)
		exit_for_usage("there are more names than commands");
	if (options->limits && (count < 2 || options->benchmark.fewest_rounds < 2))
		exit_for_usage(
			"--fail-if and --fail-if-slower need two commands and two runs at least");
	if (options->exports[EXPORT_JSON] && options->exports[EXPORT_CSV] &&
	    !strcmp(options->exports[EXPORT_JSON], options->exports[EXPORT_CSV]))
		exit_for_usage("--export-json and --export-csv need a file each");
}

void compare_options_parse(struct compare_options *options, int count, char **arguments)
{
	*options = (struct compare_options){ .confidence = 0.95 };
	for (int option; (option = next_option(count, arguments)) != -1;)
		if (!take_run_option(&options->benchmark, option))
			take_other_option(options, option);
	for (int index = optind; index < count; index++)
		arrput(options->commands, arguments[index]);
	settle_rounds(&options->benchmark);
	check_options(options);
	options->shell = choose_shell(options);
	/* On a pipe, many programs would buffer the text. Colours do no harm to discarded output.
	 */
	options->benchmark.limits.goal.wants_terminal = true;
}

void compare_options_free(struct compare_options *options)
{
	arrfree(options->commands);
	arrfree(options->names);
	arrfree(options->prepares);
	arrfree(options->setups);
	arrfree(options->cleanups);
	arrfree(options->limits);
}
