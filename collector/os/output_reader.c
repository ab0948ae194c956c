#include "collector/os/output_reader.h"

#include "formats/base/containers.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

bool read_program_output(char *const *arguments, char *const *environment, int fd,
			 line_handler *handler, void *context)
{
	posix_spawn_file_actions_t actions;
	int ends[2], pid, failure, status = 0;
	char *line = NULL;
	size_t size = 0;
	FILE *output;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], fd);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO + STDERR_FILENO - fd, "/dev/null",
					 O_WRONLY, 0);
	failure = posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	output = memory_checked(fdopen(ends[0], "r"));
	while (getline(&line, &size, output) > 0)
		handler(context, line);
	free(line);
	fclose(output);
	if (!failure)
		waitpid(pid, &status, 0);
	return !failure && !status;
}
