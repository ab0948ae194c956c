/* Tells Go's modules from others, by the sections that a trace has of them. */
#pragma once

#include "formats/model/trace.h"

bool area_is_go(const struct trace_set *set, const struct trace_area *area);
/* False also where no fault, sample or wait has met that file. `path` may be NULL. */
bool path_is_go(const struct trace_set *set, const char *path);
