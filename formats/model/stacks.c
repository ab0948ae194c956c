#include "formats/model/stacks.h"

void stack_put(struct event_block *block, struct trace_stack stack)
{
	bytes_put_number(&block->bytes, stack.depth);
	if (stack.depth)
		bytes_put_number(&block->bytes, stack.guessed);
	for (uint32_t index = 0; index < stack.depth; index++) {
		const struct block_reference area = { REFER_TO_AREA, stack.frames[index].area, 0 };

		bytes_put_number(&block->bytes, block_refer(block, area));
		bytes_put_number(&block->bytes, stack.frames[index].address);
	}
}

struct trace_stack stack_take(struct block_cursor *cursor, struct trace_frame *frames)
{
	const uint32_t depth = (uint32_t)bytes_take_below(&cursor->bytes, STACK_MAX_FRAMES + 1);
	const uint32_t guessed = depth ? (uint32_t)bytes_take_below(&cursor->bytes, depth) : 0;

	for (uint32_t index = 0; index < depth; index++) {
		frames[index].area = blocks_take_reference(cursor, REFER_TO_AREA).number;
		frames[index].address = bytes_take_number(&cursor->bytes);
	}
	return (struct trace_stack){ frames, depth, guessed };
}

text_id frame_function(const struct trace_set *set, struct trace_frame frame)
{
	const struct trace_extent *symbol =
		trace_find_extent(set->areas[frame.area].symbols, frame.address);

	return symbol ? symbol->name : NO_TEXT;
}
