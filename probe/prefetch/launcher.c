/*
 * onset-prefetch: starts the reads of a prefetch list, and becomes the command. It has no C
 * library, so it needs no other file, and is itself read from the disk in one go.
 */
#include "formats/prefetch/list.h"
#include "probe/prefetch/reads.h"
#include "shm/exec/path_search.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <paths.h>
#include <string.h>
#include <unistd.h>

enum {
	EXIT_BAD_USAGE = 2,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

static const char help[] =
	"usage: " PREFETCH_LAUNCHER " LIST COMMAND [ARGUMENT...]\n"
	"\n"
	"Starts reading what LIST names from the disk, and becomes the command. A list\n"
	"that is missing, damaged or stale is passed over. `onset prefetch` writes one.\n"
	"\n"
	"example:\n"
	"  " PREFETCH_LAUNCHER " clang.prefetch clang -O2 -c hello.c\n";

/* start.S calls it, with argc and then the arguments and the environment, each ended by NULL. */
__attribute__((noreturn)) void launch(char **stack);

static void print(int fd, const char *text)
{
	SYS(SYS_write, fd, text, strlen(text));
}

__attribute__((noreturn)) static void end_with(int status, const char *text)
{
	print(status ? STDERR_FILENO : STDOUT_FILENO, text);
	SYS(SYS_exit, status);
	__builtin_unreachable();
}

static const char *find_search_path(char **environment)
{
	for (; *environment; environment++)
		if (!strncmp(*environment, "PATH=", strlen("PATH=")))
			return *environment + strlen("PATH=");
	return NULL;
}

/* As execvp, with a negative errno. It may overwrite the word before `command`. */
static long execute(char **command, char **environment)
{
	const char *search_path = find_search_path(environment);
	char path[program_path_size(*command, search_path)];
	long result = program_find(*command, search_path, path)
			      ?: SYS(SYS_execve, path, command, environment);

	if (result == -ENOEXEC) {
		char *name = command[0];

		command[-1] = _PATH_BSHELL;
		command[0] = path;
		result = SYS(SYS_execve, _PATH_BSHELL, command - 1, environment);
		command[0] = name;
	}
	return result;
}

void launch(char **stack)
{
	const size_t count = (size_t)stack[0];
	char **arguments = stack + 1, **command = arguments + 2;
	long result;

	if (count == 2 && (!strcmp(arguments[1], "--help") || !strcmp(arguments[1], "-h")))
		end_with(0, help);
	if (count == 2 && !strcmp(arguments[1], "--version"))
		end_with(0, PREFETCH_LAUNCHER " " ONSET_VERSION "\n");
	command += count > 2 && !strcmp(*command, "--");
	if (command >= arguments + count)
		end_with(EXIT_BAD_USAGE, help);
	reads_start(arguments[1]);
	result = execute(command, arguments + count + 1);
	print(STDERR_FILENO, PREFETCH_LAUNCHER ": error: ");
	print(STDERR_FILENO, *command);
	if (result == -ENOENT || result == -ENOTDIR)
		end_with(EXIT_NOT_FOUND,
			 ": command not found. Check its name, PATH and any #! line.\n");
	end_with(EXIT_CANNOT_RUN, ": cannot run it. Check that it is an executable file.\n");
}
