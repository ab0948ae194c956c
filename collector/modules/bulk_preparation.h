/* Prepares a list of modules that no process is waiting for, several at once. */
#pragma once

#include "collector/modules/preparer.h"

struct bulk_module {
	char *path; /* with its links resolved */
	uint64_t size;
	uint32_t contents; /* enum copy_content */
	/* The outcome. */
	int result; /* 0, or a negative errno as from copy_builder_join */
	bool was_cached;
	struct prepared_summary summary;
	struct module_file file; /* open while it is being prepared */
};

typedef bool bulk_progress_handler(void *context, const struct preparation_progress *progress);

/*
 * Turns the loop until each of the array `modules` has its outcome, and sorts them largest first.
 * `goes_on` is called often. If it returns false, the rest is abandoned with -EINTR, and the loop
 * must not be used again. Returns 0 or a negative errno.
 */
int bulk_prepare(struct bulk_module *modules, const struct cache *cache, struct event_loop *loop,
		 bulk_progress_handler *goes_on, void *context);

/* Adds a copy of the path to the array, for its first calls. */
void bulk_modules_add(struct bulk_module **modules, const char *path, uint64_t size);
void bulk_modules_free(struct bulk_module *modules);
