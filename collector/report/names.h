/* What reports call the things in a trace. The caller frees each result. */
#pragma once

#include "formats/trace.h"

/* The raw symbol, or MODULE+0xADDRESS. */
char *name_of_function(const struct trace_set *set, const struct trace_function *function);
/* The arguments, quoted as for a shell. */
char *name_of_command(const struct trace_set *set, text_id arguments);
