#include "collector/order/blocks.h"

#include <float.h>

struct block block_empty(void)
{
	struct block block = { 0 };

	for (size_t scenario = 0; scenario < MAX_SCENARIOS; scenario++)
		block.first_time.each[scenario] = FLT_MAX;
	return block;
}

void block_add(const struct demand *demand, struct block *block, const struct need *need)
{
	block->size += need->size;
	for (size_t index = 0; index < demand->quad_count; index++) {
		const quad chance = need->chance.quads[index], time = need->time.quads[index];
		const quad never = quad_if(chance <= 0, quad_of(FLT_MAX));

		block->chance.quads[index] += chance * (1 - block->chance.quads[index]);
		block->first_time.quads[index] =
			quad_min(block->first_time.quads[index], time + never);
		block->last_time.quads[index] = quad_max(block->last_time.quads[index], time);
	}
}

/* The chance that a read which brought one byte also brought the one `distance` further on. */
static quad reach(quad distance)
{
	const quad none = { 0 };

	return (quad_max(1 - distance / (float)SHORT_READ, none) +
		quad_max(1 - distance / (float)LONG_READ, none)) /
	       2;
}

float block_shelter(const struct demand *demand, const struct block *blocks, size_t count,
		    float gap, const struct block *block, union per_scenario *exposure)
{
	quad saving = { 0 };

	while (count && gap < LONG_READ) {
		const struct block *before = &blocks[--count];

		for (size_t index = 0; index < demand->quad_count; index++) {
			const quad time = block->first_time.quads[index];
			const quad first = before->first_time.quads[index];
			const quad covered = quad_if(first < time, before->chance.quads[index]) *
					     exposure->quads[index];
			/* A block is gone through in order, so this much of it is still to come. */
			const quad last = before->last_time.quads[index];
			const quad rest = quad_if((first < time) & (time < last),
						  (last - time) / (last - first));

			saving += demand->weight.quads[index] * covered *
				  reach(gap + rest * before->size);
			exposure->quads[index] -= covered;
		}
		gap += before->size;
	}
	return quad_sum(saving);
}
