/* What the files of the module catalog share. */
#pragma once

#include "collector/modules/module_catalog.h"
#include "collector/prepared/prepared.h"
#include "formats/base/sparse_numbers.h"

#include <xxhash.h>

struct waiter {
	void *asker;
	int pid;
	uint32_t ticket;
	bool is_compiled;
	bool has_key; /* the reply holds for every process with this key */
	struct answer_key key;
};

struct module {
	uint32_t number;
	char *path;
	char *alias;
	struct cache_name entry;
	struct waiter *waiters; /* while it is being prepared */
	uint64_t prepared_ns;	/* when those were answered */
	struct prepared prepared;
	struct trace_load load; /* once it is settled */
	uint32_t first_function;
	struct module *earlier; /* the same file, from before its copy in the cache was replaced */
	bool has_functions;
	struct sparse_numbers
		traced_as; /* for each prepared function: 1 + its number in the trace */
	bool is_armed, is_for_first_calls;
	bool has_lost_entry; /* deleted as soon as built, so the next image tries again */
	struct {
		uint64_t key;
		uint32_t value;
	} * unnamed; /* the same by address, for what compiled probes saw outside any symbol */
};

struct module_catalog {
	struct native_writer *writer;
	const char **patterns;
	bool *matched;
	bool skips_first_calls, serves_system_calls;
	module_reply_handler *on_reply;
	struct answer_table answers; /* without a config, nothing is published */
	struct cache cache;
	bool cache_tried;
	struct error notice;
	struct preparer *preparer;
	struct module **modules; /* by number */
	struct module **armed;	 /* by first function */
	struct covered_module *poorly_covered;
	struct module_wait *waits; /* an array, by time, of the images that are yet to be written */
	struct {
		uint64_t key;
	} * copies; /* a set of the inodes of their copies */
	uint32_t function_count;
	struct {
		XXH128_hash_t key;
		struct module *value;
	} * by_file;
	struct {
		struct file_identity key;
		bool value;
	} * own_recorders;
};
