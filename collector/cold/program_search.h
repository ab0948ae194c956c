/*
 * Finds the programs that a command will start, as far as that can be told without running it:
 * behind wrappers such as env, in the text after `sh -c`, and in shell scripts.
 */
#pragma once

#include "collector/cold/program_files.h"

/* Adds the command's own program and those to `files`, with their libraries and named data. */
void program_search(struct program_files *files, const char *path, char *const *arguments);

typedef void program_handler(void *context, const char *path);

/*
 * Hands over those that the command line itself and #! lines name, which takes a few system calls.
 * It reads no shell script, much of which may never run.
 */
void program_search_line(const char *path, char *const *arguments, program_handler *handler,
			 void *context);
