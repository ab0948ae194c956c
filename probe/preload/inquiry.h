/* Finds or asks for each new module's armed copy, applies it, and records the outcome. */
#pragma once

#include "probe/preload/arming.h"
#include "probe/preload/known_modules.h"

enum {
	/* Requests sent before the first reply is read. They all fit in the socket's buffer. */
	INQUIRY_WINDOW = 32,
};

/* The texts must last until inquiry_end. */
struct module_facts {
	const char *path; /* opens it */
	const char *name; /* what it was loaded or started as */
	uint64_t bias;
	uint64_t mapped_at; /* any address that is mapped from its file */
	bool is_loader, is_libc, has_own_calls;
};

/* About the modules that the loader has brought in together. */
struct inquiry {
	bool has_opened_known;
	struct known_modules known;
	int channel;		 /* while questions are being asked */
	enum arm_status failure; /* once set, the outcome of every module that is left */
	uint32_t question_count;
	struct question {
		struct module_facts module;
		struct armed_module *armed; /* NULL once it is settled */
	} questions[INQUIRY_WINDOW];
};

void inquiry_begin(struct inquiry *inquiry);

/* `armed` is filled in by the time that inquiry_end returns, unless the module stays as it is. */
void inquiry_add(struct inquiry *inquiry, const struct module_facts *module,
		 struct armed_module *armed);

void inquiry_end(struct inquiry *inquiry);

bool module_is_libc(const char *path);
