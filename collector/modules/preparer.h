/*
 * Builds cache entries in child processes. That keeps the event loop turning, and keeps a large or
 * malformed binary from costing the collector its memory or its life.
 */
#pragma once

#include "collector/modules/copies.h"
#include "collector/os/event_loop.h"

struct preparer;

/* `result` is 0 or a negative errno. */
typedef void prepared_handler(void *context, void *job_context, int result);

struct preparation_progress {
	const char *path; /* NULL when nothing is being prepared */
	uint32_t percent;
	uint32_t waiting; /* other modules */
	uint64_t since_ns;
};

/* How many modules are prepared at once. */
uint32_t preparer_worker_count(void);

struct preparer *preparer_new(struct event_loop *loop, const struct cache *cache,
			      prepared_handler *on_done, void *context);
/* Abandons what is unfinished. The loop must not be used afterwards. */
void preparer_free(struct preparer *preparer);

/* Takes over the module's descriptor, and borrows its path until it is done. */
void preparer_add(struct preparer *preparer, const struct module_file *module, void *job_context);
struct preparation_progress preparer_progress(const struct preparer *preparer);
