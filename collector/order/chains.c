#include "collector/order/chains.h"

#include "collector/order/blocks.h"

enum {
	BLOCK_SIZE = 64 << 10,
};
/* Groups smaller than this share of all stay with their nearest kin, which bounds the time. */
#define GRAIN (1.0F / 128)

struct chain {
	uint32_t *needs; /* arrays */
	struct block *blocks;
	float heat; /* the bytes wanted, by weight */
	float size;
};

/* What `second` saves by following `first`. */
static float saving_of(const struct demand *demand, const struct chain *first,
		       const struct chain *second)
{
	float saving = 0, gap = 0;

	array_each(block, second->blocks) {
		if (gap >= LONG_READ)
			break;
		if (block->is_exposed) {
			union per_scenario exposure = block->exposure;

			saving += block_shelter(demand, first->blocks, arrlenu(first->blocks), gap,
						block, &exposure);
		}
		gap += block->size;
	}
	return saving;
}

static void append_block(const struct demand *demand, struct chain *chain, struct block block)
{
	block.exposure = block.chance;
	block_shelter(demand, chain->blocks, arrlenu(chain->blocks), 0, &block, &block.exposure);
	block.is_exposed = demand_weigh(demand, &block.exposure) > 0;
	arrput(chain->blocks, block);
}

static void cut_into_blocks(const struct demand *demand, struct chain *chain)
{
	struct block block = block_empty();

	array_clear(chain->blocks);
	array_each(need, chain->needs) {
		block_add(demand, &block, &demand->needs[*need]);
		if (block.size >= BLOCK_SIZE || need == &arrlast(chain->needs)) {
			append_block(demand, chain, block);
			block = block_empty();
		}
	}
}

static struct chain chain_of_group(const struct demand *demand, const struct groups *groups,
				   const struct group *group)
{
	struct chain chain = { .size = group->size };

	for (uint32_t member = 0; member < group->count; member++) {
		const uint32_t number = groups->needs[group->first + member];
		const struct need *need = &demand->needs[number];

		arrput(chain.needs, number);
		chain.heat += need->size * demand_weigh(demand, &need->chance);
	}
	cut_into_blocks(demand, &chain);
	return chain;
}

/* Leaves `second` empty. */
static void join(const struct demand *demand, struct chain *first, struct chain *second)
{
	array_each(need, second->needs)
		arrput(first->needs, *need);
	array_each(block, second->blocks)
		append_block(demand, first, *block);
	first->heat += second->heat;
	first->size += second->size;
	arrfree(second->needs);
	arrfree(second->blocks);
}

static int hottest_first(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;

	return COMPARE(b->heat / b->size, a->heat / a->size) ?: COMPARE(a->needs[0], b->needs[0]);
}

struct pairing {
	const struct demand *demand;
	struct chain *chains;
	size_t count;
	float *savings; /* by first and then second; negative where there is no such pair */
};

static void rate_pair(struct pairing *pairing, size_t first, size_t second)
{
	const struct chain *a = &pairing->chains[first], *b = &pairing->chains[second];

	pairing->savings[first * pairing->count + second] =
		a != b && a->needs && b->needs ? saving_of(pairing->demand, a, b) : -1;
}

/* Frees the array. Where savings are equal, the hotter chain goes first. */
static struct chain join_all(const struct demand *demand, struct chain *chains)
{
	const size_t count = arrlenu(chains);
	struct pairing pairing = { demand, chains, count,
				   memory_zeroed(count * count, sizeof(float)) };
	size_t first = 0;
	struct chain result;

	array_sort(chains, hottest_first);
	for (size_t pair = 0; pair < count * count; pair++)
		rate_pair(&pairing, pair / count, pair % count);
	for (size_t left = count; left > 1; left--) {
		size_t best = 0;

		for (size_t pair = 1; pair < count * count; pair++)
			best = pairing.savings[pair] > pairing.savings[best] ? pair : best;
		first = best / count;
		join(demand, &chains[first], &chains[best % count]);
		for (size_t other = 0; other < count; other++) {
			rate_pair(&pairing, first, other);
			rate_pair(&pairing, other, first);
			rate_pair(&pairing, best % count, other);
			rate_pair(&pairing, other, best % count);
		}
	}
	result = chains[first];
	free(pairing.savings);
	arrfree(chains);
	return result;
}

uint32_t *chains_arrange(const struct demand *demand, const struct groups *groups)
{
	const size_t count = arrlenu(groups->tree);
	struct chain **chains_of = memory_zeroed(count, sizeof(*chains_of));
	struct chain all;

	/* Backwards, so that each group finds the chains of its halves. */
	for (size_t number = count; number-- > 0;) {
		const struct group *group = &groups->tree[number];
		struct chain *chains = NULL;

		if (!group->halves)
			arrput(chains, chain_of_group(demand, groups, group));
		for (size_t half = 0; group->halves && half < 2; half++) {
			array_each(chain, chains_of[group->halves + half])
				arrput(chains, *chain);
			arrfree(chains_of[group->halves + half]);
		}
		if (group->halves && group->size <= groups->tree[0].size * GRAIN) {
			all = join_all(demand, chains);
			cut_into_blocks(demand, &all);
			chains = NULL;
			arrput(chains, all);
		}
		chains_of[number] = chains;
	}
	all = join_all(demand, chains_of[0]);
	arrfree(all.blocks);
	free(chains_of);
	return all.needs;
}
