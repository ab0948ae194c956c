#include "collector/order/block_heads.h"

#include "collector/order/seams.h"
#include "collector/order/trial.h"

#include <float.h>

struct block {
	uint32_t *atoms;
	size_t count;
	union per_scenario first_rank;
	union per_scenario unserved; /* the weight of the scenario that has no head here yet */
};

static void find_first_ranks(const struct scenarios *scenarios, struct block *block)
{
	for (size_t index = 0; index < scenarios->vector_count; index++)
		block->first_rank.vectors[index] = float4_splat(FLT_MAX);
	for (size_t place = 0; place < block->count; place++) {
		const union per_scenario *rank = &scenarios->hot_atoms[block->atoms[place]].rank;

		for (size_t index = 0; index < scenarios->vector_count; index++)
			block->first_rank.vectors[index] = float4_min(
				block->first_rank.vectors[index],
				rank->vectors[index] + float4_where(rank->vectors[index] == 0,
								    float4_splat(FLT_MAX)));
	}
}

/* For four scenarios, the unserved weight that enters the block by this atom. */
static float4 served_by(const struct hot_atom *hot, const struct block *block, size_t index)
{
	return float4_where(hot->rank.vectors[index] == block->first_rank.vectors[index],
			    block->unserved.vectors[index] * hot->chance.vectors[index]);
}

/*
 * The place of the atom that serves most weight for each byte, or `count`. The heads must lie close
 * together, since a call of one before the entry is a step back too.
 */
static size_t choose_head(const struct scenarios *scenarios, const struct block *block)
{
	size_t head = block->count;
	float best = 0;

	for (size_t place = 0; place < block->count; place++) {
		const struct hot_atom *hot = &scenarios->hot_atoms[block->atoms[place]];
		float4 served = { 0 };

		for (size_t index = 0; index < scenarios->vector_count; index++)
			served += served_by(hot, block, index);
		if (float4_sum(served) / hot->size > best) {
			best = float4_sum(served) / hot->size;
			head = place;
		}
	}
	return head;
}

static void place_heads(const struct scenarios *scenarios, struct block block)
{
	block.unserved = scenarios->weight;
	for (size_t count = 0; count < scenarios->count; count++) {
		size_t place;
		uint32_t head;

		find_first_ranks(scenarios, &block);
		place = choose_head(scenarios, &block);
		if (place == block.count)
			break;
		head = block.atoms[place];
		for (size_t index = 0; index < scenarios->vector_count; index++)
			block.unserved.vectors[index] -=
				served_by(&scenarios->hot_atoms[head], &block, index);
		memmove(block.atoms + 1, block.atoms, place * sizeof(*block.atoms));
		*block.atoms++ = head;
		block.count--;
	}
}

static double cost_of(const struct scenarios *scenarios, const struct deployment_machines *machines,
		      const uint32_t *layout)
{
	struct group *whole = NULL;
	struct trial trial;
	double cost;

	arrput(whole, ((struct group){ .count = (uint32_t)arrlenu(layout) }));
	trial_init(&trial, scenarios, machines, layout, whole);
	cost = trial_cost(&trial, &(uint32_t){ 0 });
	trial_free(&trial);
	arrfree(whole);
	return cost;
}

bool block_heads_place(const struct scenarios *scenarios,
		       const struct deployment_machines *machines, uint32_t *layout)
{
	const uint64_t window = machines->each[0].bytes;
	const size_t count = arrlenu(layout);
	struct layout_walk walk = { .scenarios = scenarios };
	bool has_gained;

	memcpy(arraddnptr(walk.layout, count), layout, count * sizeof(*layout));
	while (walk.place < count) {
		const uint64_t seam = (walk.offset / window + 1) * window;
		const size_t first = walk.place;

		/* Otherwise the next block's heads could miss the first page of its window. */
		seam_fill(&walk, seam, window);
		while (walk.place < count && walk.offset < seam)
			layout_walk_step(&walk);
		place_heads(scenarios, (struct block){ .atoms = walk.layout + first,
						       .count = walk.place - first });
	}
	has_gained =
		cost_of(scenarios, machines, walk.layout) < cost_of(scenarios, machines, layout);
	if (has_gained)
		memcpy(layout, walk.layout, count * sizeof(*layout));
	arrfree(walk.layout);
	return has_gained;
}
