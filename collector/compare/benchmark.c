#include "collector/compare/benchmark.h"

#include "collector/analysis/round_order.h"
#include "collector/cold/data_files.h"
#include "collector/rings/probe_session.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#define TIME_PER_COMMAND (3 * SECOND)

/* In the order of the rounds. */
enum run_kind {
	RUN_DISCOVERY,
	RUN_DATA_DISCOVERY,
	RUN_WARMUP,
	RUN_TIMED,
};

static bool is_over(struct benchmark *benchmark)
{
	return runner_is_stopped(&benchmark->runner) || benchmark->failure.line;
}

static int describe_run(const struct benchmark *benchmark, struct command_line *line,
			struct timed_run *run, struct error *error)
{
	const int result = command_line_find(line, error);

	*run = (struct timed_run){ .launcher = benchmark->launcher,
				   .path = line->path,
				   .arguments = line->arguments,
				   .shows_output = benchmark->options.shows_output,
				   .counted = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS } };
	return result;
}

/* Runs the command of --prepare, --setup or --cleanup, which must succeed. */
static int run_hook(struct benchmark *benchmark, struct command_line *line, struct error *error)
{
	struct timed_outcome outcome;
	struct timed_run run;
	int result;

	if (!line->text)
		return 0;
	result = describe_run(benchmark, line, &run, error)
			 ?: runner_time(&benchmark->runner, &run, &outcome, error);
	if (!result && outcome.status && !is_over(benchmark))
		benchmark->failure = (struct benchmark_failure){ line, outcome, false };
	return result;
}

/* The eviction was checked, but something may have read the files back before the run did. */
static bool judge_coldness(struct benchmark_entry *entry, const struct measured_run *run)
{
	const bool has_read_nothing =
		run->figures[FIGURE_MAJOR_FAULTS] == 0 && run->figures[FIGURE_READ_BYTES] == 0;
	const enum coldness verdict = has_read_nothing ? RUN_WARM : cold_start_judge(&entry->cold);

	cold_tally_add(&entry->tally, &entry->cold, verdict);
	return verdict == RUN_COLD;
}

static void count_run(struct benchmark *benchmark, struct benchmark_entry *entry,
		      const struct timed_outcome *outcome)
{
	struct measured_run *run = &entry->runs[benchmark->rounds];

	*run = outcome->measured;
	run->is_cold = benchmark->options.is_cold && judge_coldness(entry, run);
	run->has_failed = timed_run_has_failed(&benchmark->options.limits, outcome);
	entry->timed_out += outcome->ending == ENDED_BY_TIMEOUT;
	entry->failed += outcome->ending == ENDED_BY_ITSELF && outcome->status;
	entry->missed +=
		outcome->ending == ENDED_BY_ITSELF && goal_is_set(&benchmark->options.limits.goal);
	entry->killed += outcome->was_killed;
	entry->survivors += outcome->survivors;
	entry->left_processes += outcome->left_processes;
}

/* A cold benchmark's first two warm-ups are its discovery runs, so it has two at least. */
static uint64_t untimed_rounds(const struct benchmark_options *options)
{
	return options->is_cold && options->warmups < RUN_WARMUP ? RUN_WARMUP : options->warmups;
}

static void report_progress(const struct benchmark *benchmark)
{
	const struct benchmark_options *options = &benchmark->options;

	options->on_progress(options->context, benchmark->finished_runs, benchmark->failed_runs,
			     (untimed_rounds(options) + benchmark->planned_rounds) *
				     arrlenu(benchmark->entries));
}

/* Node sets up an io_uring whether or not it reads through it, so that is no such sign. */
static bool may_have_missed_files(const struct use_caveats *caveats)
{
	for (enum blind_spot spot = 0; spot < BLIND_SPOT_COUNT; spot++)
		if (*caveats->blind_spots[spot] && spot != BLIND_TO_ASYNCHRONOUS_READS)
			return true;
	return false;
}

/* Its failure ends nothing, since ptrace may be refused, or make the run too slow for its limit. */
static void discover_data(struct benchmark *benchmark, struct cold_start *cold,
			  const struct timed_run *run)
{
	struct timed_outcome outcome;
	struct file_use use = { 0 };
	struct error unused;

	cold->lacks_data = runner_trace(&benchmark->runner, run, &use, &outcome, &unused) ||
			   may_have_missed_files(&use.caveats) ||
			   (!benchmark->options.ignores_failure &&
			    timed_run_has_failed(&run->limits, &outcome));
	cold->sees_all_files |= !cold->lacks_data;
	data_files_add_used(&cold->files, &use);
	data_files_add_named(&cold->files, run->arguments);
	file_use_free(&use);
	benchmark->finished_runs++;
	report_progress(benchmark);
}

static int run_once(struct benchmark *benchmark, struct benchmark_entry *entry, enum run_kind kind,
		    struct error *error)
{
	const struct benchmark_options *options = &benchmark->options;
	struct timed_outcome outcome;
	struct timed_run run;
	int result = run_hook(benchmark, &entry->prepare, error);
	bool has_failed;

	if (result || is_over(benchmark))
		return result;
	result = describe_run(benchmark, &entry->command, &run, error);
	if (result)
		return result;
	run.limits = options->limits;
	if (kind == RUN_DATA_DISCOVERY) {
		discover_data(benchmark, &entry->cold, &run);
		return 0;
	}
	if (options->is_cold && kind == RUN_TIMED)
		cold_start_evict(&entry->cold);
	result = kind == RUN_DISCOVERY ? runner_discover_files(&benchmark->runner, &run,
							       &entry->cold.files, &outcome, error)
				       : runner_time(&benchmark->runner, &run, &outcome, error);
	if (result || is_over(benchmark))
		return result;
	entry->cold.sees_all_files |= outcome.saw_all_files;
	has_failed = timed_run_has_failed(&run.limits, &outcome);
	if (has_failed && !options->ignores_failure) {
		benchmark->failure = (struct benchmark_failure){ &entry->command, outcome, true };
		return 0;
	}
	if (kind == RUN_TIMED)
		count_run(benchmark, entry, &outcome);
	benchmark->failed_runs += has_failed;
	benchmark->finished_runs++;
	report_progress(benchmark);
	return 0;
}

static int warm_up(struct benchmark *benchmark, struct error *error)
{
	const struct benchmark_options *options = &benchmark->options;
	int result = 0;

	for (uint64_t round = 0; round < untimed_rounds(options); round++) {
		const enum run_kind kind =
			options->is_cold && round < RUN_WARMUP ? (enum run_kind)round : RUN_WARMUP;

		array_each(entry, benchmark->entries) {
			if (result || is_over(benchmark))
				return result;
			result = run_once(benchmark, entry, kind, error);
		}
	}
	return result;
}

/*
 * The number of rounds depends only on how long the first one took. To stop as soon as a difference
 * shows would report differences that are not there.
 */
static uint64_t plan_rounds(const struct benchmark *benchmark, uint64_t round_ns)
{
	const struct benchmark_options *options = &benchmark->options;
	const uint64_t fitting = TIME_PER_COMMAND * arrlenu(benchmark->entries) / (round_ns ?: 1);
	const uint64_t even = fitting + fitting % 2;

	return even < options->fewest_rounds ? options->fewest_rounds
	       : even > options->most_rounds ? options->most_rounds
					     : even;
}

static int run_rounds(struct benchmark *benchmark, struct error *error)
{
	const size_t count = arrlenu(benchmark->entries);
	const uint64_t start_ns = monotonic_ns();
	size_t *turns = memory_zeroed(count, sizeof(*turns));
	uint64_t seed;
	int result = random_fill(&seed, sizeof(seed), error);

	while (!result && !is_over(benchmark) && benchmark->rounds < benchmark->planned_rounds) {
		const uint64_t runs_when_whole = benchmark->finished_runs + count;

		round_order_next(turns, count, benchmark->rounds, seed);
		for (size_t turn = 0; turn < count && !result && !is_over(benchmark); turn++)
			result = run_once(benchmark, &benchmark->entries[turns[turn]], RUN_TIMED,
					  error);
		if (benchmark->finished_runs == runs_when_whole && ++benchmark->rounds == 1)
			benchmark->planned_rounds =
				plan_rounds(benchmark, monotonic_ns() - start_ns);
	}
	free(turns);
	return result;
}

static size_t runs_size(const struct benchmark *benchmark)
{
	return arrlenu(benchmark->entries) * benchmark->options.most_rounds *
	       sizeof(struct measured_run);
}

/*
 * The figures are in shared memory because a fork leaves that unmapped until it is touched. So they
 * never add to the size of the process that times a run. Every fork takes time for each mapping, so
 * all commands share one.
 */
static int make_room(struct benchmark *benchmark, struct error *error)
{
	struct measured_run *runs = mmap(NULL, runs_size(benchmark), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (runs == MAP_FAILED)
		return error_set(error, errno,
				 "there is no memory for that many runs. Ask for fewer.");
	array_each(entry, benchmark->entries) {
		entry->runs = runs;
		runs += benchmark->options.most_rounds;
	}
	return 0;
}

int benchmark_run(struct benchmark *benchmark, struct error *error)
{
	int result = runner_open(&benchmark->runner, error) ?: make_room(benchmark, error);
	size_t set_up = 0;

	benchmark->planned_rounds = benchmark->options.fewest_rounds;
	while (!result && !is_over(benchmark) && set_up < arrlenu(benchmark->entries))
		result = run_hook(benchmark, &benchmark->entries[set_up++].setup, error);
	result = result ?: warm_up(benchmark, error) ?: run_rounds(benchmark, error);
	/* What was set up is cleaned up whatever has happened, and the first error is kept. */
	for (size_t index = 0; index < set_up; index++) {
		struct error late_error;
		const int late_result = run_hook(benchmark, &benchmark->entries[index].cleanup,
						 result ? &late_error : error);

		result = result ?: late_result;
	}
	runner_close(&benchmark->runner);
	return result;
}

struct comparison benchmark_conclude(const struct benchmark *benchmark, double confidence,
				     const char *shell)
{
	struct comparison comparison = { .rounds = benchmark->rounds,
					 .confidence = confidence,
					 .shell = shell,
					 .wants_cold = benchmark->options.is_cold,
					 .is_complete =
						 benchmark->rounds == benchmark->planned_rounds };

	array_each(entry, benchmark->entries) {
		struct compared_command command = { .name = entry->name, .runs = entry->runs };

		array_each(file, entry->tally.warm_files)
			arrput(command.warm_files, file->path);
		arrput(comparison.commands, command);
	}
	comparison_conclude(&comparison);
	return comparison;
}

void benchmark_free_conclusion(struct comparison *comparison)
{
	array_each(command, comparison->commands)
		arrfree(command->warm_files);
	arrfree(comparison->commands);
}

void benchmark_free(struct benchmark *benchmark)
{
	array_each(entry, benchmark->entries) {
		command_line_free(&entry->command);
		command_line_free(&entry->prepare);
		command_line_free(&entry->setup);
		command_line_free(&entry->cleanup);
		cold_start_free(&entry->cold);
		cold_tally_free(&entry->tally);
	}
	if (arrlenu(benchmark->entries) && benchmark->entries[0].runs)
		munmap(benchmark->entries[0].runs, runs_size(benchmark));
	arrfree(benchmark->entries);
}
