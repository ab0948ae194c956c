/* Runs a program that only answers a question, and reads what it prints. */
#pragma once

#include <stdbool.h>

typedef void line_handler(void *context, char *line);

/*
 * Hands over each line that it writes to `fd`, which is its standard output or error, and discards
 * the other. Returns whether it ran and succeeded.
 */
bool read_program_output(char *const *arguments, char *const *environment, int fd,
			 line_handler *handler, void *context);
