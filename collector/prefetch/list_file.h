/* Turns the use of files into a prefetch list, and reads one back. */
#pragma once

#include "collector/prefetch/file_use.h"
#include "formats/base/output_file.h"

/* What the launcher passes over in a list. */
struct stale_entry {
	char *path;    /* NULL for a damaged line */
	uint64_t line; /* its first */
	int code;      /* as from list_entry_open */
};

struct list_contents {
	struct file_use use;	   /* of the entries that still hold */
	struct stale_entry *stale; /* an array, with each file once */
};

/* Free the contents whatever the result. */
int list_file_read(struct list_contents *contents, const char *path, struct error *error);
void list_contents_free(struct list_contents *contents);

struct list_totals {
	uint64_t files, bytes;
	bool is_cut; /* at one of the format's limits */
};

/* Writes one list for the scenarios, without the files that have changed. */
int list_file_write(struct output_file *output, const struct file_use *scenarios, size_t count,
		    struct list_totals *totals, struct error *error);
