#include "collector/order/groups.h"

enum {
	MAX_DEPTH = 64,
	MAX_ROUNDS = 8,
	MAX_SEEDS = 3,
};

/* In a mixed group, a lone function brings in about so many times its size: a short read. */
#define DRAG 128.0F
/* What a scenario loses by turning between two groups, as a share of the smaller. */
#define SPLIT_PRICE 0.15F

/* A set of needs: its size, and the bytes of it that each scenario wants. */
struct load {
	float size;
	union per_scenario wanted;
};

struct splitter {
	const struct demand *demand;
	uint32_t *needs;
	size_t count;
	uint8_t *sides;
	struct load loads[2];
};

static void add_need(const struct demand *demand, struct load *load, const struct need *need)
{
	load->size += need->size;
	for (size_t index = 0; index < demand->quad_count; index++)
		load->wanted.quads[index] += need->size * need->chance.quads[index];
}

/* The share of a group that is brought in, by the share that is wanted. */
static quad brought_in(quad density)
{
	return DRAG * density / (1 + (DRAG - 1) * density);
}

static float cost_of(const struct demand *demand, const struct load *load)
{
	quad cost = { 0 };

	for (size_t index = 0; index < demand->quad_count; index++)
		cost += demand->weight.quads[index] *
			brought_in(load->wanted.quads[index] / load->size);
	return quad_sum(cost) * load->size;
}

/* Returns false if a side is empty. */
static bool weigh_sides(struct splitter *splitter)
{
	memset(splitter->loads, 0, sizeof(splitter->loads));
	for (size_t index = 0; index < splitter->count; index++)
		add_need(splitter->demand, &splitter->loads[splitter->sides[index]],
			 &splitter->demand->needs[splitter->needs[index]]);
	return splitter->loads[0].size > 0 && splitter->loads[1].size > 0;
}

/*
 * Gives each need to the side whose cost it raises less. The cost is concave, so following its
 * tangent never makes it worse. Returns whether any need moved.
 */
static bool reassign(struct splitter *splitter)
{
	const struct demand *demand = splitter->demand;
	union per_scenario slopes = { 0 };
	quad offset = { 0 };
	bool has_moved = false;

	for (size_t side = 0; side < 2; side++) {
		for (size_t index = 0; index < demand->quad_count; index++) {
			const struct load *load = &splitter->loads[side];
			const quad weight = demand->weight.quads[index] * (side ? -1.0F : 1.0F);
			const quad density = load->wanted.quads[index] / load->size;
			const quad divisor = 1 + (DRAG - 1) * density;
			const quad slope = DRAG / (divisor * divisor);

			slopes.quads[index] += weight * slope;
			offset += weight * (brought_in(density) - slope * density);
		}
	}
	for (size_t member = 0; member < splitter->count; member++) {
		const struct need *need = &demand->needs[splitter->needs[member]];
		quad difference = offset;
		bool side;

		for (size_t index = 0; index < demand->quad_count; index++)
			difference += slopes.quads[index] * need->chance.quads[index];
		side = quad_sum(difference) > 0;
		has_moved |= side != splitter->sides[member];
		splitter->sides[member] = side;
	}
	return has_moved;
}

static bool is_worth_it(const struct splitter *splitter, const struct load *whole)
{
	const struct demand *demand = splitter->demand;
	const struct load *a = &splitter->loads[0], *b = &splitter->loads[1];
	float price = 0;

	for (size_t scenario = 0; scenario < demand->scenario_count; scenario++) {
		const float left = a->wanted.each[scenario], right = b->wanted.each[scenario];

		price +=
			SPLIT_PRICE * demand->weight.each[scenario] * (left < right ? left : right);
	}
	/* The last term is for rounding. */
	return cost_of(demand, whole) * (1 - 1e-5F) - cost_of(demand, a) - cost_of(demand, b) >
	       price;
}

/* Starts from what one scenario wants and does not want. */
static bool try_split(struct splitter *splitter, const struct load *whole, size_t seed)
{
	const float density = whole->wanted.each[seed] / whole->size;

	for (size_t index = 0; index < splitter->count; index++)
		splitter->sides[index] =
			splitter->demand->needs[splitter->needs[index]].chance.each[seed] < density;
	for (size_t round = 0; weigh_sides(splitter); round++)
		if (round == MAX_ROUNDS || !reassign(splitter))
			return is_worth_it(splitter, whole);
	return false;
}

/* Tries the scenarios that waste most on the group. */
static bool find_split(struct splitter *splitter)
{
	const struct demand *demand = splitter->demand;
	union per_scenario waste = { 0 };
	struct load whole = { 0 };

	for (size_t index = 0; index < splitter->count; index++)
		add_need(demand, &whole, &demand->needs[splitter->needs[index]]);
	for (size_t index = 0; index < demand->quad_count; index++) {
		const quad density = whole.wanted.quads[index] / whole.size;

		waste.quads[index] = demand->weight.quads[index] * (brought_in(density) - density);
	}
	for (size_t attempt = 0; attempt < MAX_SEEDS; attempt++) {
		size_t seed = 0;

		for (size_t scenario = 1; scenario < demand->scenario_count; scenario++)
			seed = waste.each[scenario] > waste.each[seed] ? scenario : seed;
		if (waste.each[seed] <= 0)
			break;
		if (try_split(splitter, &whole, seed))
			return true;
		waste.each[seed] = 0;
	}
	return false;
}

static void split(struct groups *groups, size_t number, struct splitter *splitter)
{
	const struct group group = groups->tree[number];
	uint32_t *second = NULL, count = 0;

	splitter->needs = groups->needs + group.first;
	splitter->count = group.count;
	if (group.count < 2 || !find_split(splitter))
		return;
	for (size_t index = 0; index < group.count; index++) {
		if (splitter->sides[index])
			arrput(second, splitter->needs[index]);
		else
			splitter->needs[count++] = splitter->needs[index];
	}
	for (size_t index = 0; index < arrlenu(second); index++)
		splitter->needs[count + index] = second[index];
	arrfree(second);
	groups->tree[number].halves = (uint32_t)arrlenu(groups->tree);
	arrput(groups->tree, ((struct group){ group.first, count, splitter->loads[0].size, 0 }));
	arrput(groups->tree, ((struct group){ group.first + count, group.count - count,
					      splitter->loads[1].size, 0 }));
}

struct turn {
	uint32_t group, need;
	uint64_t soonest; /* the fewest bytes of its group that a scenario calls before it */
};

static int by_turn(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->soonest, b->soonest) ?: COMPARE(a->need, b->need);
}

/*
 * Sorts each group by time. Where scenarios disagree the earliest decides: to come back to a page
 * that has been read is free, and to jump ahead is not.
 */
static void sort_by_time(struct groups *groups, const struct demand *demand)
{
	const size_t count = arrlenu(demand->needs);
	struct turn *turns = memory_zeroed(count, sizeof(*turns));
	uint64_t *done = memory_zeroed(count, sizeof(*done));

	array_each(group, groups->tree) {
		for (uint32_t index = 0; !group->halves && index < group->count; index++) {
			const uint32_t need = groups->needs[group->first + index];

			turns[need] = (struct turn){ group->first, need, UINT64_MAX };
		}
	}
	for (size_t scenario = 0; scenario < demand->scenario_count; scenario++) {
		memset(done, 0, count * sizeof(*done));
		array_each(need, demand->timelines[scenario]) {
			struct turn *turn = &turns[*need];

			if (done[turn->group] < turn->soonest)
				turn->soonest = done[turn->group];
			done[turn->group] += (uint64_t)demand->needs[*need].size;
		}
	}
	qsort(turns, count, sizeof(*turns), by_turn);
	for (size_t index = 0; index < count; index++)
		groups->needs[index] = turns[index].need;
	free(done);
	free(turns);
}

void groups_find(struct groups *groups, const struct demand *demand)
{
	const uint32_t count = (uint32_t)arrlenu(demand->needs);
	struct splitter splitter = { .demand = demand, .sides = memory_zeroed(count, 1) };
	struct group all = { .count = count };

	*groups = (struct groups){ 0 };
	for (uint32_t need = 0; need < count; need++) {
		arrput(groups->needs, need);
		all.size += demand->needs[need].size;
	}
	arrput(groups->tree, all);
	for (size_t depth = 0, next = 0; depth < MAX_DEPTH; depth++)
		for (const size_t end = arrlenu(groups->tree); next < end; next++)
			split(groups, next, &splitter);
	sort_by_time(groups, demand);
	free(splitter.sides);
}

void groups_free(struct groups *groups)
{
	arrfree(groups->tree);
	arrfree(groups->needs);
}
