#include "collector/cli/command.h"
#include "collector/cli/ending.h"
#include "collector/cli/progress.h"
#include "collector/launch/signal_relay.h"
#include "collector/modules/companions.h"
#include "collector/reasons/reasons.h"
#include "collector/report/coverage_words.h"
#include "collector/report/table.h"
#include "collector/setup/wanted_files.h"
#include "formats/base/clock.h"

#include <errno.h>
#include <unistd.h>

struct job {
	struct wanted_files wanted;
	struct cache cache;
	struct progress_line progress;
	int stop_signal;
	bool is_quiet;
};

static void on_signal(void *context, const struct caught_signal *signal)
{
	if (signal->is_fatal)
		((struct job *)context)->stop_signal = signal->number;
}

static bool goes_on(void *context, const struct preparation_progress *progress)
{
	struct job *job = context;

	progress_update(&job->progress,
			&(struct batch_progress){ .total = 1, .preparing = *progress });
	return !job->stop_signal;
}

/* It catches Ctrl-C, so that no draft is left in the cache. */
static int prepare_all(struct job *job, struct error *error)
{
	struct event_loop *loop = epoll_loop_new();
	struct signal_relay relay;
	int result;

	if (!loop)
		return error_set(error, errno, "cannot use epoll: %s. Check `ulimit -n`.",
				 strerror(errno));
	result = signal_relay_open(&relay, error);
	if (!result) {
		signal_relay_watch(&relay, loop, on_signal, job);
		progress_init(&job->progress, !job->is_quiet);
		result = bulk_prepare(job->wanted.modules, &job->cache, loop, goes_on, job);
		progress_erase(&job->progress);
		if (result)
			error_set(error, -result, "epoll failed: %s. Try again.",
				  strerror(-result));
	}
	event_loop_free(loop);
	signal_relay_close(&relay);
	return result;
}

static void add_row(struct table *table, const struct bulk_module *module)
{
	const struct prepared_summary *summary = &module->summary;
	const struct coverage coverage = { summary->coverage_flags, summary->code_bytes,
					   summary->covered_bytes, NULL };
	const bool is_armed = !summary->unarmable_reason && !summary->has_compiled_probes;
	uint64_t skipped = 0;

	for (int reason = 0; reason < SKIP_REASON_COUNT; reason++)
		skipped += summary->skipped[reason];
	table_add_cell(table, module->was_cached ? "cached" : "prepared");
	table_add_cell(table, is_armed ? format_count(summary->layout.function_count).text : "-");
	table_add_cell(table, is_armed ? format_count(skipped).text : "-");
	table_add_cell(table, format_coverage(&coverage).text);
	table_end_row(table, " ", module->path);
}

static void print_modules(const struct bulk_module *modules, size_t columns)
{
	static const struct column layout[] = { { "copy", 9, .is_left_aligned = true },
						{ "armed", .width = 9 },
						{ "skipped", 9, .spare_rank = 1 },
						{ "covered", 9, .spare_rank = 2 } };
	struct table table = { stdout, columns, .has_paths = true };

	array_each(module, modules) {
		if (module->result)
			continue;
		if (!table.rows) {
			table_add_columns(&table, layout, COUNT_OF(layout));
			table_add_heading(&table, " ", "module");
		}
		add_row(&table, module);
	}
	if (table.rows)
		table_print(&table);
}

static void print_obstacles(const struct wanted_files *wanted, size_t columns)
{
	array_each(module, wanted->modules) {
		const struct reason *reason = reason_of_unarmable(module->summary.unarmable_reason);

		if (reason)
			text_paragraph(stdout, columns, "not armed: ", "%s: %s", module->path,
				       reason->words);
		else if (module->summary.has_compiled_probes)
			text_paragraph(stdout, columns,
				       "not armed: ", "%s: its compiled probes record its calls",
				       module->path);
	}
	array_each(file, wanted->files.list)
		if (file->unprobed_reason && file->role != ROLE_LIBRARY &&
		    !unprobed_needs_injection(file->unprobed_reason, NULL))
			text_paragraph(stdout, columns, "not probed: ", "%s: %s", file->path,
				       reason_of_unprobed(file->unprobed_reason)->words);
}

/* Returns whether there were any. */
static bool report_failures(const struct job *job)
{
	bool has_failed = false;
	struct error error;

	array_each(module, job->wanted.modules) {
		if (!module->result)
			continue;
		if (module->result == -ESTALE || module->result == -ECANCELED)
			error_set(&error, 0, "%s: %s. Try again.", module->path,
				  reason_of_collector(REASON_PREPARATION_FAILED)->words);
		else if (access(module->path, R_OK))
			error_from_file(&error, errno, module->path, "read");
		else
			error_set(&error, 0,
				  "%s: cannot store its armed copy in %s: %s. Make room there, or "
				  "set "
				  "XDG_CACHE_HOME to another place.",
				  module->path, job->cache.path, strerror(-module->result));
		report_error(&error);
		has_failed = true;
	}
	return has_failed;
}

static void summarise(const struct job *job, uint64_t elapsed_ns)
{
	const size_t columns = terminal_columns(STDOUT_FILENO);
	uint64_t prepared = 0, cached = 0;

	print_modules(job->wanted.modules, columns);
	print_obstacles(&job->wanted, columns);
	fflush(stdout);
	array_each(module, job->wanted.modules) {
		prepared += !module->result && !module->was_cached;
		cached += module->was_cached;
	}
	tell("prepared %s in %s; %s in %s already",
	     format_amount(prepared, "module", "modules").text, format_duration(elapsed_ns).text,
	     format_amount(cached, "was", "were").text, job->cache.path);
}

static int prepare_and_report(struct job *job)
{
	const uint64_t start_ns = monotonic_ns();
	struct error error;

	if (companion_check_analysis(&error) || cache_open(&job->cache, &error))
		return report_error(&error);
	if (*error.message)
		warn_user("%s", error.message);
	if (prepare_all(job, &error))
		return job->stop_signal ? EXIT_FAILURE : report_error(&error);
	if (!job->is_quiet)
		summarise(job, monotonic_ns() - start_ns);
	return report_failures(job) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int count, char **arguments)
{
	struct job job = { .cache.fd = -1 };
	struct launcher launcher;
	int status = EXIT_SUCCESS;
	struct error error;

	while (next_option(count, arguments) != -1)
		job.is_quiet = true;
	if (optind == count)
		exit_for_usage("prepare needs a program or a library");
	/* The loader's status must not be lost to an ignored SIGCHLD. */
	launcher_init(&launcher);
	for (int index = optind; index < count; index++)
		if (wanted_files_add(&job.wanted, arguments[index], &error))
			status = report_error(&error);
	array_each(file, job.wanted.files.list)
		if (file->is_listed_in_part && !file->unprobed_reason)
			warn_user(
				"%s: the loader cannot find all of its libraries, so they are not "
				"prepared. `ldd` names the missing ones.",
				file->path);
	wanted_files_choose(&job.wanted);
	if (job.wanted.files.list)
		status = prepare_and_report(&job) ?: status;
	cache_close(&job.cache);
	wanted_files_free(&job.wanted);
	return job.stop_signal ? end_by_signal(job.stop_signal) : status;
}

const struct command prepare_command = {
	.name = "prepare",
	.summary = "prepare programs and libraries now, so that no recording waits",
	.help = "usage: onset prepare [-q] PROGRAM|LIBRARY...\n"
		"\n"
		"Puts an armed copy of each, and of the libraries that it needs, into the cache,\n"
		"and says why if one cannot be armed. `onset record` does this for its own\n"
		"command. Use it for the programs that a command starts, and for plugins.\n"
		"\n"
		"A name without a slash is sought on PATH, and then in the current folder. A\n"
		"script stands for its interpreter. The C library is prepared only if it is "
		"named.\n"
		"\n"
		"  -q, --quiet    print only warnings and errors\n"
		"\n"
		"example:\n"
		"  onset prepare \"$(gcc -print-prog-name=cc1)\" as ld\n",
	.short_options = ":hq",
	.long_options =
		(const struct option[]){ { "quiet", no_argument, NULL, 'q' }, HELP_OPTION, { 0 } },
	.run = run,
};
