#include "collector/cli/command.h"

#include "collector/cli/choices.h"
#include "collector/cli/help.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"
#include "formats/base/libm.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PREFIX "onset: "
#define NEXT_STEP "; next: "

static const struct command *running;
/* The option that the command is looking at, or NULL. */
static const struct option *current_option;

static void print_line(const char *label, enum colour colour, char *text)
{
	const size_t columns = terminal_columns(STDERR_FILENO);
	char *next_step = strstr(text, NEXT_STEP);

	print_coloured(stderr, colour, label);
	/* The command to try next gets a line of its own, from which it can be copied. */
	if (next_step && strlen(label) + text_width(text) > columns)
		*next_step = '\0';
	text_print_hanging(stderr, strlen(label), text, columns);
	if (next_step && !*next_step)
		text_print_wrapped(stderr, PREFIX, next_step + strlen("; "), columns);
}

#define PRINT_MESSAGE(label, colour, format)                                                       \
	do {                                                                                       \
		struct error line;                                                                 \
		va_list arguments;                                                                 \
                                                                                                   \
		va_start(arguments, format);                                                       \
		vsnprintf(line.message, sizeof(line.message), format, arguments);                  \
		va_end(arguments);                                                                 \
		print_line(label, colour, line.message);                                           \
	} while (0)

/* A failed write does not tell why later on, so this asks the pipe. */
static bool reader_has_left(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP);
}

void tell(const char *format, ...)
{
	/* With SIGPIPE ignored, onset lives on after its reader has left. It stays quiet then. */
	if (!ferror(stdout) || !reader_has_left())
		PRINT_MESSAGE(PREFIX, COLOUR_NONE, format);
}

void warn_user(const char *format, ...)
{
	PRINT_MESSAGE(PREFIX "warning: ", COLOUR_YELLOW, format);
}

__attribute__((format(printf, 1, 2))) static void tell_error(const char *format, ...)
{
	PRINT_MESSAGE(PREFIX "error: ", COLOUR_RED, format);
}

int report_error(const struct error *error)
{
	const bool wraps_a_command = running && running->wraps_a_command;

	/* This is an output file that is really standard output, as with -o /dev/stdout. */
	if (!wraps_a_command && strstr(error->message, strerror(EPIPE)) && reader_has_left())
		return EXIT_SUCCESS;
	tell_error("%s", error->message);
	return wraps_a_command ? EXIT_OWN_FAILURE : EXIT_BAD_INPUT;
}

void exit_for_usage(const char *format, ...)
{
	const char *const *choices =
		current_option ? choices_of(running->name, current_option->name) : NULL;
	struct error mistake;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(mistake.message, sizeof(mistake.message), format, arguments);
	va_end(arguments);
	tell_error("%s%s", mistake.message,
		   choices && optarg ? choices_nearest(choices, optarg).question : "");
	tell("see `onset %s%s--help`", running ? running->name : "", running ? " " : "");
	exit(running && running->wraps_a_command ? EXIT_OWN_FAILURE : EXIT_BAD_USAGE);
}

/* The other messages need memory to be wrapped. */
static void exit_for_memory(void)
{
	fputs(PREFIX
	      "error: out of memory. Raise `ulimit -v`, or work on fewer traces at a time.\n",
	      stderr);
	_exit(running->wraps_a_command ? EXIT_OWN_FAILURE : EXIT_BAD_INPUT);
}

static void exit_for_error(const struct error *error)
{
	exit(report_error(error));
}

int flush_output(int status)
{
	const bool is_written = !fflush(stdout) && !ferror(stdout);
	const int code = errno;
	struct error error;

	if (is_written || reader_has_left())
		return status;
	error_from_file(&error, code, "standard output", "write");
	return report_error(&error);
}

int command_run(const struct command *command, int count, char **arguments)
{
	running = command;
	memory_on_exhaustion(exit_for_memory);
	libm_on_failure(exit_for_error);
	return flush_output(command->run(count, arguments));
}

static const struct option *find_option(int value)
{
	for (const struct option *option = running->long_options; option->name; option++)
		if (option->val == value)
			return option;
	return NULL;
}

/* `rest` is the arguments from where getopt began, so operands may come before the bad option. */
__attribute__((noreturn)) static void exit_for_unknown_option(char **rest)
{
	const char *word, *name;
	struct nearest nearest;
	bool is_long;
	int length;

	while (rest[1] && (rest[0][0] != '-' || !rest[0][1]))
		rest++;
	word = *rest;
	is_long = word[1] == '-' || !optopt || optopt > UCHAR_MAX;
	name = word + strspn(word, "-");
	length = (int)strcspn(word, "=");
	if (is_long && optopt && word[length] && find_option(optopt))
		exit_for_usage("--%s takes no value", find_option(optopt)->name);
	nearest = nearest_to(name, strcspn(name, "="));
	for (const struct option *option = running->long_options; option->name; option++)
		nearest_consider(&nearest, "--", option->name);
	/* A word such as -json was meant as one option, and not as four. */
	if (is_long || (name[1] && *nearest.question) || !isgraph(optopt & 0xff))
		exit_for_usage("%s has no option %.*s%s", running->name, length, word,
			       nearest.question);
	exit_for_usage("%s has no option -%c%s", running->name, optopt, nearest.question);
}

int next_option(int count, char **arguments)
{
	const int start = optind ?: 1;
	const int option = (running->takes_llvm_flags ? getopt_long_only : getopt_long)(
		count, arguments, running->short_options, running->long_options, NULL);

	current_option = find_option(option);
	if (option == 'h') {
		help_print(stdout, running->help);
		exit(flush_output(EXIT_SUCCESS));
	}
	if (option == ':')
		exit_for_usage("%s needs a value", arguments[optind - 1]);
	if (option == '?')
		exit_for_unknown_option(arguments + start);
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

bool terminal_is_capable(int fd)
{
	return isatty(fd) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

void print_coloured(FILE *output, enum colour colour, const char *text)
{
	if (colour == COLOUR_NONE || *(getenv("NO_COLOR") ?: "") ||
	    !terminal_is_capable(fileno(output)))
		fputs(text, output);
	else
		fprintf(output, "\033[%dm%s\033[%dm", colour, text, COLOUR_NONE);
}

const char *option_output(const char *use_of_stdout)
{
	if (!strcmp(optarg, "-"))
		exit_for_usage("standard output %s; give -o a file", use_of_stdout);
	return optarg;
}
