/* The modules of one recording: finds or prepares their armed copies, and names their functions. */
#pragma once

#include "collector/modules/preparer.h"
#include "collector/os/process_facts.h"
#include "formats/native/writer.h"
#include "shm/answers.h"

struct module_catalog;

/* `copy_fd` is the armed copy or -1, and is closed afterwards. */
typedef void module_reply_handler(void *asker, const struct reply *reply, int copy_fd);

/* `patterns` is an array, and NULL picks all but the C library and the loader. */
struct module_catalog *module_catalog_new(struct event_loop *loop, struct native_writer *writer,
					  const char **patterns, module_reply_handler *on_reply);
void module_catalog_free(struct module_catalog *catalog);

/* Without this, modules are armed for their first calls, and none for its system calls. */
void module_catalog_serve(struct module_catalog *catalog, bool first_calls, bool system_calls);

/* From now on each reply is published there, or nowhere for a table of zeros. */
void module_catalog_publish_in(struct module_catalog *catalog, struct answer_table answers);
/* Publishes those on the C library and the loader, so that not even the first process must ask. */
void module_catalog_answer_ahead(struct module_catalog *catalog);

/* Takes over `fd`. The reply comes once, at once or when the module has been prepared. */
void module_catalog_request(struct module_catalog *catalog, struct process_view *view,
			    const struct module_request *request, int fd, void *asker);

/* As has_own_recorder, which reads much of the file. The cache mostly knows. */
bool module_catalog_has_own_recorder(struct module_catalog *catalog, int fd);

/* Numbers a module that a probe could not ask about. */
uint32_t module_catalog_add_unknown(struct module_catalog *catalog, const char *path,
				    const struct reason *reason);

/* These four take the numbers that probes use, and are false for one that was never given out. */
bool module_catalog_describe(const struct module_catalog *catalog, uint32_t number,
			     struct trace_load *load);
/* Such a copy has no record in the trace. */
bool module_catalog_is_for_system_calls(const struct module_catalog *catalog, uint32_t number);
/* Writes the function to the trace when it is first asked for. */
bool module_catalog_function(struct module_catalog *catalog, uint32_t number, uint32_t *function);
/* Names it without a number in the trace, as events other than first calls do. */
bool module_catalog_label(struct module_catalog *catalog, uint32_t number,
			  struct event_label *label);

/* As module_catalog_function, for compiled probes. -ENOENT means another module's stub. */
int module_catalog_function_at(struct module_catalog *catalog, uint32_t module, uint64_t address,
			       uint32_t *function);

/* A process's request for a module that had to be prepared. */
struct module_wait {
	int pid;
	uint32_t module;
	uint64_t since_ns;
};

/* Forgets the process's requests up to `end_ns`. True if one of them was unanswered at that time.
 */
bool module_catalog_end_waits(struct module_catalog *catalog, int pid, uint64_t end_ns,
			      struct module_wait *unanswered);
/* Of a number that has been given out, or is in a module_wait. */
const char *module_catalog_path(const struct module_catalog *catalog, uint32_t number);

/* Whether the module at this path has had a copy with sites around its own calls. */
bool module_catalog_has_own_calls(const struct module_catalog *catalog, const char *path);

/* Whether this is the inode of an armed copy that has been handed out. */
bool module_catalog_is_copy(const struct module_catalog *catalog, uint64_t inode);

struct preparation_progress module_catalog_progress(const struct module_catalog *catalog);
/* What is wrong with the cache, or NULL. */
const char *module_catalog_notice(const struct module_catalog *catalog);
/* An array of the modules whose coverage is low. */
const struct covered_module *module_catalog_poorly_covered(const struct module_catalog *catalog);
/* The first of the patterns that has matched nothing, or NULL. */
const char *module_catalog_unmatched(const struct module_catalog *catalog);
