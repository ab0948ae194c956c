/* A function order that packs each start-up into few, long runs of pages. */
#pragma once

#include "collector/analysis/start_ups.h"

/*
 * Functions that the same set of traces calls form a group. The groups with the most weight come
 * first, and each is in the order of its first calls. Returns an array of names, each once.
 */
text_id *order_by_groups(const struct trace_set *set, struct start_up *start_ups);

/* Whether a linker's ordering file can name the function. */
bool order_can_place(const struct trace_set *set, const struct trace_function *function);
