/* Which import a thread was in at a given time. */
#pragma once

#include "formats/model/imports.h"

/* A time in which one import was the innermost. The names are the set's texts. */
struct import_stretch {
	uint32_t thread;
	uint64_t start_ns, end_ns;
	const char *name; /* NULL between imports */
	/* The one around it that the program itself asked for, and so could put off. */
	const char *outer_name;
};

/* An array, by thread and time. */
struct import_stretch *import_stretches_of(const struct trace_set *set,
					   const struct trace_image *image);
/* Its end is the next time at which the answer changes. */
struct import_stretch import_stretch_at(const struct import_stretch *stretches, uint32_t thread,
					uint64_t time_ns);

/* For one of Node's paths, the part that tells a reader which module it is. */
const char *import_short_name(const char *name);
