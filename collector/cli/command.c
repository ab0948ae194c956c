#include "collector/cli/command.h"

#include "collector/report/text.h"
#include "formats/containers.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const struct command *running;

static void print_message(const char *label, const char *format, va_list arguments)
{
	struct error line;

	vsnprintf(line.message, sizeof(line.message), format, arguments);
	fprintf(stderr, "onset: %s", label);
	text_print(stderr, line.message);
	fputc('\n', stderr);
}

void tell(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message("", format, arguments);
	va_end(arguments);
}

void warn_user(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message("warning: ", format, arguments);
	va_end(arguments);
}

int report_error(const struct error *error)
{
	tell("error: %s", error->message);
	return running && running->wraps_a_command ? EXIT_OWN_FAILURE : EXIT_BAD_INPUT;
}

void exit_for_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message("error: ", format, arguments);
	va_end(arguments);
	tell("see `onset %s%s--help`", running ? running->name : "", running ? " " : "");
	exit(running && running->wraps_a_command ? EXIT_OWN_FAILURE : EXIT_BAD_USAGE);
}

static void exit_for_memory(void)
{
	static const struct error error = {
		"out of memory. Raise `ulimit -v`, or work on fewer traces "
		"at a time."
	};

	_exit(report_error(&error));
}

static int flush_output(int status)
{
	struct error error;

	if (!fflush(stdout) && !ferror(stdout))
		return status;
	/* The reader has seen all that it wants. */
	if (errno == EPIPE)
		return status;
	error_from_file(&error, errno, "standard output", "write");
	return report_error(&error);
}

int command_run(const struct command *command, int count, char **arguments)
{
	running = command;
	memory_on_exhaustion(exit_for_memory);
	return flush_output(command->run(count, arguments));
}

int next_option(int count, char **arguments)
{
	const int option =
		getopt_long(count, arguments, running->short_options, running->long_options, NULL);

	if (option == 'h') {
		fputs(running->help, stdout);
		exit(flush_output(EXIT_SUCCESS));
	}
	if (option == ':')
		exit_for_usage("%s needs a value", arguments[optind - 1]);
	if (option == '?' && isgraph(optopt & 0xff) && optopt < 128 &&
	    strncmp(arguments[optind - 1], "--", 2) != 0)
		exit_for_usage("%s has no option -%c", running->name, optopt);
	if (option == '?')
		exit_for_usage("%s has no option %s", running->name, arguments[optind - 1]);
	return option;
}

uint64_t option_number(const char *option, uint64_t lowest, uint64_t highest)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(optarg, &end, 10);
	if (!isdigit((unsigned char)*optarg) || *end || errno || number < lowest ||
	    number > highest)
		exit_for_usage("%s takes a whole number from %" PRIu64 " to %s, not \"%s\"", option,
			       lowest, format_count(highest).text, optarg);
	return number;
}

uint64_t option_seconds_as_ns(const char *option)
{
	char *end;
	const double seconds = strtod(optarg, &end);

	if (*end || !(seconds >= 1e-6 && seconds <= 1e9))
		exit_for_usage("%s takes a positive number of seconds, such as 2.5, not \"%s\"",
			       option, optarg);
	return (uint64_t)(seconds * 1e9);
}

char *option_module_pattern(void)
{
	return (strchr(optarg, '/') ? realpath(optarg, NULL) : NULL)
		       ?: memory_copy(optarg, strlen(optarg));
}

size_t terminal_columns(int fd)
{
	struct winsize size;

	if (ioctl(fd, TIOCGWINSZ, &size))
		return SIZE_MAX;
	return size.ws_col ?: 80;
}
