/* What a recording knows of each system call's number, and the paths that it has met. */
#pragma once

#include "formats/native/writer.h"
#include "shm/events.h"

/* What a call has to do with descriptors. */
enum descriptor_use {
	USES_NONE,
	PROTECTS, /* none either, but it may end a library's relocation */
	OPENS,
	CLOSES_RANGE,
	CLONES,	    /* until it returns, the calls of its thread may be those of a child */
	USES_FIRST, /* its first argument is one, as for all that follow */
	CLOSES,
	DUPLICATES,
	CONTROLS, /* it duplicates for some values of its second argument */
};

struct call_facts {
	text_id name;
	enum descriptor_use use;
};

struct system_call_catalog {
	struct call_facts *calls; /* by number, filled in on first use */
	struct {
		uint64_t key;
	} * paths; /* a set of their hashes */
	size_t path_bytes;
	/* Hears of each path that is opened, or is NULL. */
	void (*on_open)(void *context, const char *path);
	void *context;
};

struct call_facts system_call_catalog_find(struct system_call_catalog *catalog,
					   struct native_writer *writer, unsigned number);
/* Each path costs the collector memory for good. Past a limit, new ones are all one. */
text_id system_call_catalog_path(struct system_call_catalog *catalog, struct native_writer *writer,
				 const char *path);
void system_call_catalog_free(struct system_call_catalog *catalog);
