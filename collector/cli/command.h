/* What every command shares: its description, option parsing, messages and exit statuses. */
#pragma once

#include "formats/error.h"

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEFAULT_TRACE "trace.onset"

enum exit_status {
	EXIT_BAD_INPUT = 1,
	EXIT_BAD_USAGE = 2,
	/* A command that wraps another keeps clear of the codes that programs use. */
	EXIT_TIMED_OUT = 124,
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct command {
	const char *name;
	const char *summary;
	const char *help;
	const char *short_options;	   /* as for getopt, starting with ":" or "+:" */
	const struct option *long_options; /* must have HELP_OPTION */
	bool wraps_a_command;
	int (*run)(int count, char **arguments);
};

#define HELP_OPTION                                                                                \
	{                                                                                          \
		"help", no_argument, NULL, 'h'                                                     \
	}

extern const struct command record_command, show_command, merge_command, order_command,
	mark_command;

/* Runs it, and makes sure that standard output was written. */
int command_run(const struct command *command, int count, char **arguments);

/* As getopt_long for the running command. It deals with --help and with mistakes by exiting. */
int next_option(int count, char **arguments);
/* These read `optarg`, and exit if it is not valid. */
uint64_t option_number(const char *option, uint64_t lowest, uint64_t highest);
uint64_t option_seconds_as_ns(const char *option);
/* A glob for modules. A path to an existing file is resolved, as traces store it. Free it. */
char *option_module_pattern(void);

__attribute__((noreturn, format(printf, 1, 2))) void exit_for_usage(const char *format, ...);

/* One line on standard error. */
__attribute__((format(printf, 1, 2))) void tell(const char *format, ...);
__attribute__((format(printf, 1, 2))) void warn_user(const char *format, ...);
/* Returns the running command's status for a failure of its own. */
int report_error(const struct error *error);

/* SIZE_MAX if `fd` is not a terminal. */
size_t terminal_columns(int fd);
