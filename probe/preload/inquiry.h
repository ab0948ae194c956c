/* Finds or asks for each new module's armed copy, applies it, and records the outcome. */
#pragma once

#include "probe/preload/arming.h"
#include "probe/preload/known_modules.h"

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
	bool has_opened_known;
	struct known_modules known;
	int channel;		 /* while questions are being asked */
	enum arm_status failure; /* once set, the outcome of every module that is left */
	uint32_t question_count;
	struct question {
		const struct link_map *map; /* NULL once it is settled */
		struct armed_module *armed;
	} questions[INQUIRY_WINDOW];
};

void inquiry_begin(struct inquiry *inquiry, const struct program_facts *program);

/* `armed` is filled in by the time that inquiry_end returns, unless the module stays as it is. */
void inquiry_add(struct inquiry *inquiry, const struct link_map *map, struct armed_module *armed);

void inquiry_end(struct inquiry *inquiry);

bool module_is_libc(const struct link_map *map);
