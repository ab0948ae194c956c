#include "collector/cli/choices.h"
#include "collector/cli/command.h"
#include "collector/cli/ending.h"
#include "collector/cli/goal_options.h"
#include "collector/cli/inputs.h"
#include "collector/cli/limit_options.h"
#include "collector/cli/record_job.h"
#include "formats/model/event_kinds.h"

enum {
	OPTION_APPEND = 256,
	OPTION_MODULES,
	OPTION_COUNTERS,
	OPTION_COMMANDS,
	OPTION_WEIGHT,
	OPTION_WAIT_ALL,
	OPTION_COLD,
	OPTION_EVICT,
	OPTION_NO_IO_URING,
	MAX_JOBS = 1024,
};

struct list_word {
	const char *word;
	uint32_t flag;
};

static const struct list_word counter_words[] = { { "cpu", TRACE_COUNTS_CPU },
						  { "mem", TRACE_COUNTS_MEMORY },
						  { "instr", TRACE_COUNTS_INSTRUCTIONS },
						  { NULL, 0 } };

/* Sets the words' flags to those in `optarg`, which is a list with commas, or "none". */
static void take_list(uint32_t *flags, const struct list_word *words, const char *flag,
		      const char *long_name)
{
	for (const struct list_word *known = words; known->word; known++)
		*flags &= ~known->flag;
	for (const char *next = optarg; strcmp(optarg, "none") != 0; next++) {
		const size_t length = strcspn(next, ",");
		const struct list_word *known = words;

		while (known->word &&
		       (strlen(known->word) != length || strncmp(next, known->word, length) != 0))
			known++;
		if (!known->word)
			exit_for_usage("%s takes %s, or several with commas, not \"%s\"", flag,
				       choices_in_words("record", long_name).text, optarg);
		*flags |= known->flag;
		next += length;
		if (!*next)
			return;
	}
}

static void take_events(uint32_t *flags)
{
	struct list_word *words = NULL;

	event_kinds_each(kind)
		if (kind->run_flag)
			arrput(words, ((struct list_word){ kind->name, kind->run_flag }));
	arrput(words, ((struct list_word){ "time", events_of_time() }));
	arrput(words, (struct list_word){ 0 });
	take_list(flags, words, "-e", "events");
	arrfree(words);
}

static void take_option(struct record_job *job, int option)
{
	struct recording *recording = &job->recording;

	switch (option) {
	case 'o':
		job->path = option_output("belongs to the command");
		break;
	case 'e':
		take_events(&recording->options.events);
		break;
	case OPTION_COUNTERS:
		take_list(&recording->options.events, counter_words, "--counters", "counters");
		break;
	case 'r':
		recording->batch.repeats = option_number("-r", 1, BATCH_MAX_RUNS);
		break;
	case 'j':
		recording->batch.jobs = (uint32_t)option_number("-j", 1, MAX_JOBS);
		break;
	case 'q':
		job->is_quiet = true;
		break;
	case OPTION_APPEND:
		job->appends = true;
		break;
	case OPTION_MODULES:
		arrput(recording->options.module_patterns, option_module_pattern());
		break;
	case OPTION_COMMANDS:
		job->commands_path = optarg;
		break;
	case OPTION_EVICT:
		job->evicted_path = optarg;
		recording->batch.is_cold = true;
		break;
	case OPTION_WEIGHT:
		recording->options.weight = option_number("--weight", 1, UINT64_MAX);
		break;
	case OPTION_WAIT_ALL:
		recording->batch.waits_for_all = true;
		break;
	case OPTION_NO_IO_URING:
		recording->options.avoids_io_uring = true;
		break;
	case OPTION_COLD:
		recording->batch.is_cold = true;
		break;
	default:
		if (!take_limit_option(&recording->options.limits, option))
			take_goal_option(&recording->batch.limits, option);
	}
}

static void check_options(const struct record_job *job, bool has_command)
{
	const struct recording *recording = &job->recording;

	if (!job->commands_path != has_command)
		exit_for_usage("record needs either a command or --commands FILE");
	if (recording->options.module_patterns && !(recording->options.events & TRACE_CALLS))
		exit_for_usage("--modules has no effect without -e calls");
	if (recording->batch.is_cold && recording->batch.jobs > 1)
		exit_for_usage("--cold does not go with -j: each run would warm the others");
	check_goal_options(&recording->batch.limits);
}

static int end_as_the_command_did(const struct record_job *job, int own_status)
{
	const struct batch_result *result = &job->recording.result;
	const bool is_batch = job->commands_path || job->recording.batch.repeats > 1;

	if ((is_batch || !result->finished) && result->stop_signal)
		return end_by_signal(result->stop_signal);
	if (is_batch)
		return result->failed ? EXIT_FAILURE : own_status;
	if (result->timed_out)
		return EXIT_TIMED_OUT;
	return end_as(result->last_status) ?: own_status;
}

static int run(int count, char **arguments)
{
	struct record_job job = record_job_new(TRACE_CALLS | TRACE_COUNTS_CPU);
	struct error error;
	int result, status;

	for (int option; (option = next_option(count, arguments)) != -1;)
		take_option(&job, option);
	check_options(&job, optind < count);
	result = record_job_run(&job, arguments + optind, &error);
	status = result ? end_for_launch(result, &error) : EXIT_SUCCESS;
	record_job_free(&job);
	return end_as_the_command_did(&job, status);
}

const struct command record_command = {
	.name = "record",
	.summary = "run a command, and trace it and all its descendants",
	.help = "usage: onset record [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
		"       onset record [OPTIONS] --commands FILE\n"
		"\n"
		"Runs the command, and records the first call of each function in every process\n"
		"that it starts. It ends as the command did.\n"
		"\n"
		"  -o, --output FILE    where to write (default " DEFAULT_TRACE
		"); an existing file\n"
		"                       is kept as FILE.old\n"
		"  --append             add to FILE; safe from many onsets at once\n"
		"  -e, --events LIST    calls (the default), faults, cpu, waits, syscalls or\n"
		"                       imports, with commas; time, for the last four, which\n"
		"                       `onset explain` reads; or none; processes, marks and\n"
		"                       regions are always recorded\n"
		"  --counters LIST      what regions count: cpu (default), mem, instr, or none\n"
		"  --modules GLOB       trace only these, by base name or whole path; repeatable\n"
		"                       (default: all but the C library and the loader)\n"
		"  -r, --runs N         run each command N times\n"
		"  -j, --jobs N         run N at once\n"
		"  --commands FILE      run each line with sh -c; - is standard input\n"
		"  --weight N           count each run N times when ordering\n"
		"  --cold               evict the program and its files before each run\n"
		"  --evict LIST         the same, with all the files of this prefetch list\n"
		"  --until MARK         end the trace at this mark, and stop the command\n"
		"  --until-output TEXT  the same, when it has written this text\n"
		"  --terminal           with that: give it a terminal, so that it does not buffer\n"
		"  --timeout SECONDS    end a run that takes longer\n"
		"  --wait-all           wait for descendants that outlive the command\n" LIMIT_HELP
		"  --no-io-uring        use epoll, as where io_uring is blocked\n"
		"  -q, --quiet          print only warnings and errors\n"
		"\n"
		"Its own exit statuses: 124 timed out, 125 onset failed, 126 cannot run,\n"
		"127 not found, and 1 if a run of a batch failed.\n"
		"\n"
		"example:\n"
		"  onset record -o a.onset -- gcc -O2 hello.c\n",
	.short_options = "+:ho:e:r:j:q",
	.long_options =
		(const struct option[]){ { "output", required_argument, NULL, 'o' },
					 { "events", required_argument, NULL, 'e' },
					 { "runs", required_argument, NULL, 'r' },
					 { "jobs", required_argument, NULL, 'j' },
					 { "quiet", no_argument, NULL, 'q' },
					 { "append", no_argument, NULL, OPTION_APPEND },
					 { "modules", required_argument, NULL, OPTION_MODULES },
					 { "commands", required_argument, NULL, OPTION_COMMANDS },
					 { "weight", required_argument, NULL, OPTION_WEIGHT },
					 { "wait-all", no_argument, NULL, OPTION_WAIT_ALL },
					 { "no-io-uring", no_argument, NULL, OPTION_NO_IO_URING },
					 { "cold", no_argument, NULL, OPTION_COLD },
					 { "evict", required_argument, NULL, OPTION_EVICT },
					 GOAL_OPTIONS,
					 { "counters", required_argument, NULL, OPTION_COUNTERS },
					 LIMIT_OPTIONS,
					 HELP_OPTION,
					 { 0 } },
	.wraps_a_command = true,
	.run = run,
};
