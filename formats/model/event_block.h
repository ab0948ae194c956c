/*
 * A block: a packed part of one stream of events. Memory and the file share this form.
 *
 * Its bytes name a text, an area or a label only by an index into its list of references. So a
 * merge renumbers that list and copies the bytes, and need not know how the kind of event packs
 * them.
 */
#pragma once

#include "formats/base/bytes.h"

/* These numbers are stored in trace files. */
enum reference_table {
	REFER_TO_TEXT,
	REFER_TO_AREA,
	REFER_TO_LABEL,
	REFERENCE_TABLE_COUNT,
};

struct block_reference {
	enum reference_table table;
	uint32_t number; /* in that table of the set */
	uint64_t bias;	 /* for an area: an address in the process, less the one in the area */
};

/* Both are arrays. Each event is stored as its difference from the one before. */
struct event_block {
	struct block_reference *references;
	uint8_t *bytes;
};

/* Finds or adds a reference, and returns its index. */
uint32_t block_refer(struct event_block *block, struct block_reference reference);
/* Whether the next event had better start a new block. */
bool block_is_full(const struct event_block *block);
void block_free(struct event_block *block);
/* Frees an array of blocks. */
void blocks_free(struct event_block *blocks);

/*
 * The same blocks in a new array, by the time of their first events. A stream's early blocks can
 * follow those that were written ahead of its image.
 */
struct event_block *blocks_by_time(const struct event_block *blocks,
				   uint64_t (*first_time)(const struct event_block *block));

/* A step is a value's difference from `last`, in zigzag form. Both move `last` on to the value. */
static inline void block_put_step(struct event_block *block, uint64_t *last, uint64_t value)
{
	const uint64_t step = value - *last;

	bytes_put_number(&block->bytes, step << 1 ^ -(step >> 63));
	*last = value;
}

static inline void block_take_step(struct byte_reader *bytes, uint64_t *last)
{
	const uint64_t step = bytes_take_number(bytes);

	*last += step >> 1 ^ -(step & 1);
}

/* Steps through the blocks of an array. */
struct block_cursor {
	const struct event_block *block, *end;
	struct byte_reader bytes;
};

struct block_cursor blocks_read(const struct event_block *blocks, size_t count);
/* Whether an event follows. `is_first` tells that it starts a block. */
bool blocks_next(struct block_cursor *cursor, bool *is_first);
/* A reference into another table fails the cursor's bytes. */
struct block_reference blocks_take_reference(struct block_cursor *cursor,
					     enum reference_table table);
