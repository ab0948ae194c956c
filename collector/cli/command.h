/* What every command shares: its description, option parsing, messages and exit statuses. */
#pragma once

#include "formats/base/error.h"

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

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
	const char *short_options;	   /* as for getopt, starting with ":", "+:" or "-:" */
	const struct option *long_options; /* must have HELP_OPTION */
	bool wraps_a_command;
	bool takes_llvm_flags; /* long options may have one dash */
	int (*run)(int count, char **arguments);
};

/* What next_option gives for a file name, after "-:". */
#define OPTION_OPERAND 1

#define HELP_OPTION                                                                                \
	{                                                                                          \
		"help", no_argument, NULL, 'h'                                                     \
	}

extern const struct command explain_command, record_command, show_command, merge_command,
	order_command, link_command, faults_command, compare_command, timers_command, diff_command,
	mark_command, span_command, report_command, export_command, doctor_command, prepare_command,
	cache_command, prefetch_command;

/* Runs it, and makes sure that standard output was written. */
int command_run(const struct command *command, int count, char **arguments);
/* Returns `status`, unless standard output failed. A pipe that nobody reads is no failure. */
int flush_output(int status);

/* As getopt_long for the running command. It deals with --help and with mistakes by exiting. */
int next_option(int count, char **arguments);
/* These read `optarg`, and exit if it is not valid. */
uint64_t option_number(const char *option, uint64_t lowest, uint64_t highest);
uint64_t option_seconds_as_ns(const char *option);
/* The file of -o, for a command whose standard output is taken, as the words say. */
const char *option_output(const char *use_of_stdout);
/* A glob for modules. A path to an existing file is resolved, as traces store it. Free it. */
char *option_module_pattern(void);

__attribute__((noreturn, format(printf, 1, 2))) void exit_for_usage(const char *format, ...);

/* One line on standard error, which a terminal gets wrapped. */
__attribute__((format(printf, 1, 2))) void tell(const char *format, ...);
__attribute__((format(printf, 1, 2))) void warn_user(const char *format, ...);
/* Returns the running command's status for a failure of its own. */
int report_error(const struct error *error);

/* SIZE_MAX if `fd` is not a terminal. */
size_t terminal_columns(int fd);
/* Whether `fd` is a terminal that takes escape sequences. */
bool terminal_is_capable(int fd);

/* As the terminal numbers them. */
enum colour {
	COLOUR_RED = 31,
	COLOUR_GREEN = 32,
	COLOUR_YELLOW = 33,
	COLOUR_NONE = 39,
};

/* Plain, unless `output` is a capable terminal and NO_COLOR is unset or empty. */
void print_coloured(FILE *output, enum colour colour, const char *text);
