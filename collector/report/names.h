/* What reports call the things in a trace. The caller frees each `char *`. */
#pragma once

#include "collector/report/text.h"
#include "formats/model/event_kind.h"

/* The raw symbol, or MODULE+0xADDRESS. */
char *name_of_function(const struct trace_set *set, const struct trace_function *function);
/* The same, demangled. */
char *name_in_source(const struct trace_set *set, const struct trace_function *function);
/* Demangled, without the types of its parameters and result, and shortened to fit in a sentence. */
char *name_in_brief(const char *symbol);
/* "GROUP/NAME", and with an activity "GROUP/NAME: KIND". Any of them may be NULL. */
char *name_of_region(const char *group, const char *name, const char *activity);
/* A function's as above, or else as a region's. NULL for an event without a name. */
char *name_of_event(const struct trace_set *set, const struct trace_event *event);
/* Raw symbols, the outermost first, with ";" between them. NULL for an empty one. */
char *name_of_stack(const struct trace_set *set, struct trace_stack stack);
/* The arguments, quoted as for a shell. */
char *name_of_command(const struct trace_set *set, text_id arguments);
/* Its command, or "(fork of PROGRAM)". */
char *name_of_image(const struct trace_set *set, const struct trace_image *image);
/* "exit 0", "SIGKILL", "exec" */
struct short_text format_end(const struct trace_image *image);
