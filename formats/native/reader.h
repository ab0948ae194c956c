/* Reads a native trace file into a set. */
#pragma once

#include "formats/base/error.h"
#include "formats/model/trace.h"

#include <stdio.h>

enum read_detail {
	READ_ALL,
	/* Keeps only how many calls each image has, and empty blocks but for its waits for onset.
	 */
	READ_CALL_COUNTS,
};

/* What a readable file still lacks. */
struct read_report {
	uint64_t torn_bytes; /* of a last chunk that was cut short */
	uint64_t unfinished_sequences;
	uint64_t images;
};

struct sequence_entry {
	uint64_t key;
};

/* What is to be read of a file that recordings are adding to. */
struct native_part {
	uint64_t size;
	uint64_t torn_bytes;		 /* that followed */
	struct sequence_entry *left_out; /* a set */
	bool may_be_empty;		 /* its writers have not finished anything yet */
};

/*
 * `path` names the input in errors. After an error the set has none of its runs and images, but may
 * have texts, modules and functions that nothing uses.
 */
int native_read(FILE *input, const char *path, enum read_detail detail, struct trace_set *set,
		struct read_report *report, struct error *error);
/* The same for a part, or for all if that is NULL. */
int native_read_part(FILE *input, const char *path, struct native_part *part,
		     enum read_detail detail, struct trace_set *set, struct read_report *report,
		     struct error *error);
