#include "collector/cli/command.h"
#include "collector/cli/compare_warnings.h"
#include "collector/cli/ending.h"
#include "collector/cli/goal_options.h"
#include "collector/cli/start_up_messages.h"
#include "collector/prefetch/list_file.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"
#include "formats/base/file_lock.h"
#include "formats/base/paths.h"
#include "formats/prefetch/list.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	OPTION_APPEND = 256,
	OPTION_CHECK,
	EXIT_STALE = 3,
};

struct prefetch_job {
	const char *path, *checked_path;
	struct run_limits limits;
	bool appends, is_quiet;
};

static void take_option(struct prefetch_job *job, int option)
{
	if (option == 'o')
		job->path = option_output("belongs to the command");
	else if (option == 'q')
		job->is_quiet = true;
	else if (option == OPTION_APPEND)
		job->appends = true;
	else if (option == OPTION_CHECK)
		job->checked_path = optarg;
	else
		take_goal_option(&job->limits, option);
}

static void check_options(const struct prefetch_job *job, bool has_command)
{
	if (job->checked_path &&
	    (job->path || has_command || job->appends || run_limits_are_set(&job->limits)))
		exit_for_usage("--check runs no command and writes no list");
	if (!job->checked_path && !(job->path && has_command))
		exit_for_usage("prefetch needs -o LIST and a command, or --check LIST");
	check_goal_options(&job->limits);
}

static void print_stale(const struct stale_entry *entry)
{
	if (!entry->path) {
		printf("damaged     line %llu\n", (unsigned long long)entry->line);
		return;
	}
	printf("%-12s", entry->code == ESTALE || entry->code == EINVAL	  ? "changed"
			: entry->code == ENOENT || entry->code == ENOTDIR ? "gone"
									  : "unreadable");
	text_print(stdout, entry->path);
	putchar('\n');
}

static int check(const struct prefetch_job *job)
{
	struct list_contents list;
	struct error error;
	const int result = list_file_read(&list, job->checked_path, &error);
	const size_t stale = arrlenu(list.stale);

	array_each(entry, list.stale)
		print_stale(entry);
	fflush(stdout);
	if (!result && !job->is_quiet)
		tell("%s: %s of %s still prefetched%s", job->checked_path,
		     format_size(hmlenu(list.use.pages) * LIST_PAGE_SIZE).text,
		     format_amount(shlenu(list.use.files), "file", "files").text,
		     stale ? "; write it again with `onset prefetch -o` for the rest" : "");
	list_contents_free(&list);
	if (result)
		report_error(&error);
	return result ? EXIT_BAD_INPUT : stale ? EXIT_STALE : EXIT_SUCCESS;
}

/* Catches `-o ./app`, where the list's name was forgotten. Any version's list may be replaced. */
static int read_earlier(const struct prefetch_job *job, struct list_contents *earlier,
			struct error *error)
{
	struct stat file;
	int result;

	*earlier = (struct list_contents){ 0 };
	if (stat(job->path, &file) || !S_ISREG(file.st_mode) || !file.st_size)
		return 0;
	result = list_file_read(earlier, job->path, error);
	return result == -EPROTO && !job->appends ? 0 : result;
}

/* Finds out before the run that its result could not be saved. */
static int try_output(const struct prefetch_job *job, struct error *error)
{
	struct list_contents earlier;
	struct output_file output;
	const int result = read_earlier(job, &earlier, error)
				   ?: output_open(&output, job->path, OUTPUT_REPLACE, error);

	list_contents_free(&earlier);
	if (!result)
		output_close(&output, -ECANCELED, error);
	return result;
}

static void warn_of_blind_spots(const struct use_caveats *caveats)
{
	static const char *const reasons[BLIND_SPOT_COUNT] = {
		[BLIND_TO_PRIVILEGED] = "it ran untraced, so that it could gain its privileges",
		[BLIND_TO_DEBUGGED] = "it was handed over to a debugger or a leak check",
		[BLIND_TO_32_BITS] = "it is a 32-bit program, and ran untraced",
		[BLIND_TO_HIDDEN] = "it may not be inspected. Try as root",
		[BLIND_TO_OTHER_MOUNTS] =
			"it has files in another mount namespace. Run onset there",
		[BLIND_TO_ASYNCHRONOUS_READS] = "reads through io_uring or AIO cannot be seen",
	};

	for (enum blind_spot spot = 0; spot < BLIND_SPOT_COUNT; spot++)
		if (*caveats->blind_spots[spot])
			warn_user("the list may lack files of %s: %s.", caveats->blind_spots[spot],
				  reasons[spot]);
}

static void summarise(const struct prefetch_job *job, const struct list_totals *totals,
		      const struct file_use *use, size_t stale)
{
	warn_of_blind_spots(&use->caveats);
	if (totals->is_cut)
		warn_user("the list is full, and has only the first %s. End the run sooner, with "
			  "--until.",
			  format_size(totals->bytes).text);
	if (!totals->files)
		warn_user("no use of a file on a disk was seen, so there is nothing to prefetch");
	if (job->is_quiet)
		return;
	if (stale)
		tell("dropped %s", format_amount(stale, "stale entry", "stale entries").text);
	if (use->caveats.is_coarse)
		tell("the list also has the neighbours of touched pages, since no userfaultfd "
		     "could "
		     "watch them, as before Linux 6.7");
	tell("%s has %s of %s. Start the command with: " PREFETCH_LAUNCHER " %s COMMAND", job->path,
	     format_size(totals->bytes).text, format_amount(totals->files, "file", "files").text,
	     job->path);
}

static int write_list(const struct prefetch_job *job, const struct file_use *use,
		      struct error *error)
{
	struct list_contents earlier = { 0 };
	struct list_totals totals;
	struct output_file output;
	int result = job->appends ? read_earlier(job, &earlier, error) : 0;

	result = result ?: output_open(&output, job->path, OUTPUT_REPLACE, error) ?:
		 output_close(&output,
			      list_file_write(&output, (struct file_use[]){ earlier.use, *use }, 2,
					      &totals, error),
			      error);
	if (!result)
		summarise(job, &totals, use, arrlenu(earlier.stale));
	list_contents_free(&earlier);
	return result;
}

/* The list is replaced whole, so onsets that append take turns by a lock on its folder. */
static int write_list_in_turn(const struct prefetch_job *job, const struct file_use *use,
			      struct error *error)
{
	char *folder = path_folder(job->path);
	const int fd = job->appends ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
	struct file_lock lock;
	const bool is_locked = fd >= 0 && !file_lock(&lock, fd, job->path);
	const int result = write_list(job, use, error);

	if (is_locked)
		file_unlock(&lock);
	sys_close(fd);
	free(folder);
	return result;
}

static void warn_of_run(const struct prefetch_job *job, const struct timed_outcome *outcome)
{
	warn_of_stopping(outcome->was_killed, outcome->survivors);
	if (!outcome->stop_signal && timed_run_has_failed(&job->limits, outcome)) {
		char *ending = describe_failed_run(outcome, &job->limits);

		warn_user("the command %s; the list has what it used until then", ending);
		free(ending);
	}
	if (outcome->left_processes)
		warn_user("the command left processes running, whose further reads are not listed. "
			  "Use --until to wait for a daemon.");
}

/* A command that is wrapped already reads the list, which is about to be another file. */
static void leave_out_list(struct file_use *use, const char *list_path)
{
	char *path = realpath(list_path, NULL);
	struct used_file *list = path && use->files ? shgetp_null(use->files, path) : NULL;

	if (list)
		list->has_changed = true;
	free(path);
}

static int trace(const struct timed_run *run, struct file_use *use, struct timed_outcome *outcome,
		 struct error *error)
{
	struct runner runner;
	const int result =
		runner_open(&runner, error) ?: runner_trace(&runner, run, use, outcome, error);

	outcome->stop_signal = runner.relay.first_fatal;
	runner_close(&runner);
	return result;
}

static int learn(const struct prefetch_job *job, char **command)
{
	struct launcher launcher;
	struct timed_run run = {
		&launcher, NULL, command, job->limits, .shows_output = true, .keeps_input = true
	};
	struct timed_outcome outcome = { 0 };
	struct file_use use = { 0 };
	struct error error;
	char *path;
	int result, own_status;

	launcher_init(&launcher);
	result = launcher_find(command[0], &path, &error);
	run.path = path;
	result = result ?: try_output(job, &error) ?: trace(&run, &use, &outcome, &error);
	/* A signal may have come before the command started. */
	if (!result && (use.files || !outcome.stop_signal)) {
		warn_of_run(job, &outcome);
		leave_out_list(&use, job->path);
		result = write_list_in_turn(job, &use, &error);
	}
	own_status = result ? end_for_launch(result, &error) : EXIT_SUCCESS;
	file_use_free(&use);
	free(path);
	if (outcome.stop_signal)
		return end_by_signal(outcome.stop_signal);
	return outcome.ending == ENDED_BY_TIMEOUT ? EXIT_TIMED_OUT
						  : end_as(outcome.status) ?: own_status;
}

static int run(int count, char **arguments)
{
	struct prefetch_job job = { 0 };

	for (int option; (option = next_option(count, arguments)) != -1;)
		take_option(&job, option);
	check_options(&job, optind < count);
	return job.path ? learn(&job, arguments + optind) : check(&job);
}

const struct command prefetch_command = {
	.name = "prefetch",
	.summary = "list what a start reads from the disk, so that it is read ahead",
	.help = "usage: onset prefetch -o LIST [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
		"       onset prefetch --check LIST\n"
		"\n"
		"Runs the command once, and lists the parts of files that its processes read or\n"
		"touch, in order. `" PREFETCH_LAUNCHER
		" LIST COMMAND` then shortens a cold start.\n"
		"\n"
		"  -o, --output LIST     where to write\n"
		"  --append              add this run to LIST\n"
		"  --until MARK          end the run at this mark, and stop the command\n"
		"  --until-output TEXT   the same, when it has written this text\n"
		"  --terminal            with that: give it a terminal, so it does not buffer\n"
		"  --timeout SECONDS     end the run after this time\n"
		"  -q, --quiet           print only warnings and errors\n"
		"  --check LIST          print the entries that have gone stale; exit 3 if any\n"
		"\n"
		"It ends as the command did. Its own exit statuses are those of `onset record`.\n"
		"\n"
		"example:\n"
		"  onset prefetch -o gcc.prefetch -- gcc -O2 -c hello.c\n",
	.short_options = "+:ho:q",
	.long_options = (const struct option[]){ { "output", required_argument, NULL, 'o' },
						 { "append", no_argument, NULL, OPTION_APPEND },
						 GOAL_OPTIONS,
						 { "quiet", no_argument, NULL, 'q' },
						 { "check", required_argument, NULL, OPTION_CHECK },
						 HELP_OPTION,
						 { 0 } },
	.wraps_a_command = true,
	.run = run,
};
