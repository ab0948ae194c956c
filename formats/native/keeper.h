/*
 * Keeps a recording whose file is deleted, renamed, replaced or written over while it runs. It goes
 * on writing to the file that it has open, and creates nothing before the end, since the recorded
 * command may be what is cleaning up.
 */
#pragma once

#include "formats/native/append.h"
#include "formats/native/spare.h"

struct native_keeper {
	struct native_appender appender;
	uint64_t sequence;
	int presence_fd;
	bool has_no_successor; /* the file that took the name does not continue the recording */
	struct spare spare;
};

void native_keeper_init(struct native_keeper *keeper, struct output_file *file, uint64_t sequence);
void native_keeper_free(struct native_keeper *keeper);

/* These two are as native_append. */
int native_keeper_begin(struct native_keeper *keeper, struct error *error);
int native_keeper_write(struct native_keeper *keeper, const void *chunks, size_t size,
			struct error *error);
/* After the last write: gives the recording a name again, and sets the file's `fate`. */
int native_keeper_settle(struct native_keeper *keeper, struct error *error);
