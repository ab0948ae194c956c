/*
 * interleave [--cpu | --minor-faults] ROUNDS [--evict FILE]... ::: COMMAND... [::: COMMAND...]...
 *
 * Runs the commands in turn, so that a drift of the machine hits all alike. For each it prints the
 * median milliseconds, the median of its ratio to the first command within a round, the median
 * major faults, and the peak megabytes. The commands' output is thrown away. With --cpu the time
 * is user and system time, with that of the descendants that were waited for. With --minor-faults
 * their count takes the time's place.
 */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MAX_COMMANDS = 8,
	MAX_ROUNDS = 1001,
};

struct command {
	char **arguments;
	double amounts[MAX_ROUNDS], ratios[MAX_ROUNDS], major_faults[MAX_ROUNDS];
	double peak_megabytes;
};

static bool wants_cpu_time, wants_minor_faults;

static double ms_of(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* This needs no root, but can fail silently. The major faults tell whether it worked. */
static void evict(const char *path)
{
	const int fd = open(path, O_RDONLY);

	if (fd < 0 || fdatasync(fd) || posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED))
		err(1, "%s", path);
	close(fd);
}

static void measure(struct command *command, int round)
{
	posix_spawn_file_actions_t quiet;
	struct rusage usage;
	double start_ms;
	int pid, status;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);
	start_ms = now_ms();
	if (!command->arguments[0] ||
	    posix_spawnp(&pid, command->arguments[0], &quiet, NULL, command->arguments, environ) ||
	    wait4(pid, &status, 0, &usage) < 0 || status)
		errx(1, "%s failed; run it by hand to see why", command->arguments[0]);
	command->amounts[round] = wants_cpu_time ? ms_of(usage.ru_utime) + ms_of(usage.ru_stime)
						 : now_ms() - start_ms;
	if (wants_minor_faults)
		command->amounts[round] = (double)usage.ru_minflt;
	command->major_faults[round] = (double)usage.ru_majflt;
	if ((double)usage.ru_maxrss / 1024 > command->peak_megabytes)
		command->peak_megabytes = (double)usage.ru_maxrss / 1024;
	posix_spawn_file_actions_destroy(&quiet);
}

static int ascending(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

static double median(double *values, int count)
{
	qsort(values, (size_t)count, sizeof(*values), ascending);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

int main(int argument_count, char **arguments)
{
	static struct command commands[MAX_COMMANDS];
	int rounds, count = 0;

	wants_cpu_time = argument_count > 1 && !strcmp(arguments[1], "--cpu");
	wants_minor_faults = argument_count > 1 && !strcmp(arguments[1], "--minor-faults");
	arguments += wants_cpu_time || wants_minor_faults;
	argument_count -= wants_cpu_time || wants_minor_faults;
	rounds = argument_count > 1 ? (int)strtol(arguments[1], NULL, 10) : 0;
	for (int index = 2; index + 1 < argument_count && count < MAX_COMMANDS; index++) {
		if (strcmp(arguments[index], ":::") != 0)
			continue;
		arguments[index] = NULL;
		commands[count++].arguments = &arguments[index + 1];
	}
	if (rounds < 1 || rounds > MAX_ROUNDS || !count)
		errx(2, "usage: interleave [--cpu | --minor-faults] ROUNDS [--evict FILE]... ::: "
			"COMMAND... [::: "
			"COMMAND...]");
	for (int round = 0; round < rounds; round++) {
		for (int turn = 0; turn < count; turn++) {
			for (char **option = arguments + 2; option[0] && option[1]; option += 2)
				evict(option[1]);
			measure(&commands[(round + turn) % count], round);
		}
		for (int index = 0; index < count; index++)
			commands[index].ratios[round] =
				commands[index].amounts[round] / commands[0].amounts[round];
	}
	for (struct command *command = commands; command < commands + count; command++)
		printf("%.2f %.3f %.0f %.0f\n", median(command->amounts, rounds),
		       median(command->ratios, rounds), median(command->major_faults, rounds),
		       command->peak_megabytes);
	return 0;
}
