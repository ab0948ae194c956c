/* The list of commands, from which the help, the man page and the completion are made. */
#pragma once

#include "collector/cli/command.h"

/* Ends with NULL. */
extern const struct command *const commands[];

/* The text of `onset --help`. The caller frees it. */
char *commands_help(void);
