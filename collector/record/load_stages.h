/*
 * Divides the time of one load, a program's start or a dlopen, among its modules. The loader finds
 * and maps them one by one. Then it relocates each, and at once makes a part of that read-only.
 */
#pragma once

#include "collector/record/library_search.h"
#include "formats/model/loading.h"
#include "shm/events.h"

struct loaded_module {
	struct sought_module sought;
	struct event_library facts;
	text_id library;
	uint64_t found_ns, mapped_ns, relocated_ns; /* or 0 */
};

/* Memory was mapped from a file, or its protection changed. */
struct mapping_change {
	uint64_t time_ns, start, size;
	bool is_writable;
};

struct load {
	struct loaded_module *modules; /* an array in the loader's order */
	uint32_t thread;
	uint64_t start_ns, end_ns;
};

/* From an array of the kernel's records. It may be empty. */
void load_time_by_mappings(struct load *load, const struct mapping_change *changes);
/* From a call of mprotect, of whose address only the low half is recorded. */
void load_time_by_protection(struct load *load, const struct mapping_change *call);

/* Stages whose times are not known share a longer one. */
void load_put_stages(struct load *load, struct stream_writer *stream);
void load_free(struct load *load);
