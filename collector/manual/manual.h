/* Writes the parts of the man page and of bash's completion that come from the commands. */
#pragma once

#include <stdio.h>

/* A subsection, from the text of a --help. */
void man_print_help(FILE *output, const char *title, const char *help);
/* The branches of a `case` over "COMMAND", and over "COMMAND OPTION". */
void completion_print_cases(FILE *output);
