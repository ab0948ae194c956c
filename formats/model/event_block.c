#include "formats/model/event_block.h"

enum {
	FULL_BYTES = 64 << 10,
	FULL_REFERENCES = 120, /* keeps the search short, and an index to one byte */
};

uint32_t block_refer(struct event_block *block, struct block_reference reference)
{
	size_t index = arrlenu(block->references);

	while (index--)
		if (block->references[index].number == reference.number &&
		    block->references[index].table == reference.table &&
		    block->references[index].bias == reference.bias)
			return (uint32_t)index;
	arrput(block->references, reference);
	return (uint32_t)arrlenu(block->references) - 1;
}

bool block_is_full(const struct event_block *block)
{
	return arrlen(block->bytes) >= FULL_BYTES || arrlen(block->references) >= FULL_REFERENCES;
}

void block_free(struct event_block *block)
{
	arrfree(block->references);
	arrfree(block->bytes);
}

void blocks_free(struct event_block *blocks)
{
	array_each(block, blocks)
		block_free(block);
	arrfree(blocks);
}

struct dated_block {
	uint64_t time_ns;
	const struct event_block *block;
};

static int earliest_first(const void *left, const void *right)
{
	const struct dated_block *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->block, b->block);
}

struct event_block *blocks_by_time(const struct event_block *blocks,
				   uint64_t (*first_time)(const struct event_block *block))
{
	struct dated_block *dated = NULL;
	struct event_block *sorted = NULL;

	array_each(block, blocks)
		arrput(dated, ((struct dated_block){ first_time(block), block }));
	array_sort(dated, earliest_first);
	array_each(each, dated)
		arrput(sorted, *each->block);
	arrfree(dated);
	return sorted;
}

struct block_cursor blocks_read(const struct event_block *blocks, size_t count)
{
	return count ? (struct block_cursor){ .block = blocks, .end = blocks + count }
		     : (struct block_cursor){ 0 };
}

bool blocks_next(struct block_cursor *cursor, bool *is_first)
{
	*is_first = !cursor->bytes.remaining;
	while (!cursor->bytes.remaining && !cursor->bytes.failed && cursor->block != cursor->end) {
		cursor->bytes.next = cursor->block->bytes;
		cursor->bytes.remaining = arrlenu(cursor->block->bytes);
		cursor->block++;
	}
	return cursor->bytes.remaining && !cursor->bytes.failed;
}

struct block_reference blocks_take_reference(struct block_cursor *cursor,
					     enum reference_table table)
{
	const struct block_reference *references = cursor->block[-1].references;
	const uint64_t index = bytes_take_below(&cursor->bytes, arrlenu(references));

	cursor->bytes.failed = cursor->bytes.failed || references[index].table != table;
	return cursor->bytes.failed ? (struct block_reference){ 0 } : references[index];
}
