/* Gets each new module's armed copy from the collector, applies it, and records the outcome. */
#pragma once

#include "probe/preload/arming.h"

#include <link.h>

enum {
	/* Requests sent before the first reply is read. They all fit in the socket's buffer. */
	INQUIRY_WINDOW = 32,
};

struct program_facts {
	const char *exe_path; /* opens the executable */
	const char *name;     /* what it was started as */
};

/* About the modules that the loader has brought in together. */
struct inquiry {
	const struct program_facts *program;
	int channel;
	enum arm_status failure; /* once set, the outcome of every module that is left */
	uint32_t waiting;
	struct question {
		const struct link_map *map; /* NULL if the entry is free */
		struct armed_module *armed;
	} questions[INQUIRY_WINDOW];
};

/* Takes `channel` over. With -1 it connects if there is anything to ask. */
void inquiry_begin(struct inquiry *inquiry, const struct program_facts *program, int channel);

/* `armed` is filled in by the time that inquiry_end returns, unless the module stays as it is. */
void inquiry_add(struct inquiry *inquiry, const struct link_map *map, struct armed_module *armed);

void inquiry_end(struct inquiry *inquiry);
