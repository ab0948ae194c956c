#include "collector/order/groups.h"

/* These only bound the time. A split has all but settled by then. */
enum {
	MAX_DEPTH = MAX_SCENARIOS,
	MAX_ROUNDS = 8,
};

/* Of a set of hot atoms: its size, and the bytes of it that each scenario is expected to use. */
struct totals {
	float size;
	union per_scenario wanted;
};

struct splitter {
	const struct scenarios *scenarios;
	/* An atom among unused ones causes a read of so many times its size. */
	float amplification;
	uint32_t *members;
	size_t count;
	uint8_t *sides;
	struct totals totals[2];
};

static void add_atom(const struct scenarios *scenarios, struct totals *totals,
		     const struct hot_atom *hot)
{
	totals->size += hot->size;
	for (size_t index = 0; index < scenarios->vector_count; index++)
		totals->wanted.vectors[index] += hot->size * hot->chance.vectors[index];
}

/* Returns false if a side is empty. */
static bool weigh_sides(struct splitter *splitter)
{
	memset(splitter->totals, 0, sizeof(splitter->totals));
	for (size_t index = 0; index < splitter->count; index++)
		add_atom(splitter->scenarios, &splitter->totals[splitter->sides[index]],
			 &splitter->scenarios->hot_atoms[splitter->members[index]]);
	return splitter->totals[0].size > 0 && splitter->totals[1].size > 0;
}

/*
 * The share of a side that a scenario reads rises with the share that it uses, its density: from 0
 * with the slope of the amplification, and levelling off at 1. This moves each atom to the side
 * whose cost it raises less, by the tangent at the present totals. The cost is concave, so it lies
 * below its tangent, and a round never raises it. Returns whether any atom moved.
 */
static bool reassign(struct splitter *splitter)
{
	const struct scenarios *scenarios = splitter->scenarios;
	union per_scenario slopes = { 0 };
	float4 offset = { 0 };
	bool has_moved = false;

	for (size_t side = 0; side < 2; side++) {
		for (size_t index = 0; index < scenarios->vector_count; index++) {
			const struct totals *totals = &splitter->totals[side];
			const float4 weight =
				scenarios->weight.vectors[index] * (side ? -1.0F : 1.0F);
			const float4 density = totals->wanted.vectors[index] / totals->size;
			const float4 divisor = 1 + (splitter->amplification - 1) * density;
			const float4 slope = splitter->amplification / (divisor * divisor);

			slopes.vectors[index] += weight * slope;
			offset += weight * slope * density * (divisor - 1);
		}
	}
	for (size_t member = 0; member < splitter->count; member++) {
		const struct hot_atom *hot = &scenarios->hot_atoms[splitter->members[member]];
		float4 difference = offset;
		bool side;

		for (size_t index = 0; index < scenarios->vector_count; index++)
			difference += slopes.vectors[index] * hot->chance.vectors[index];
		side = float4_sum(difference) > 0;
		has_moved |= side != splitter->sides[member];
		splitter->sides[member] = side;
	}
	return has_moved;
}

/* The seed is the scenario that would read most unused bytes. At first its atoms are one side. */
static bool find_split(struct splitter *splitter)
{
	const struct scenarios *scenarios = splitter->scenarios;
	struct totals whole = { 0 };
	float most_waste = 0;
	size_t seed = 0;

	for (size_t index = 0; index < splitter->count; index++)
		add_atom(scenarios, &whole, &scenarios->hot_atoms[splitter->members[index]]);
	for (size_t scenario = 0; scenario < scenarios->count; scenario++) {
		const float density = whole.wanted.each[scenario] / whole.size;
		const float share_read = splitter->amplification * density /
					 (1 + (splitter->amplification - 1) * density);
		const float waste = scenarios->weight.each[scenario] * (share_read - density);

		if (waste > most_waste) {
			most_waste = waste;
			seed = scenario;
		}
	}
	for (size_t index = 0; index < splitter->count; index++)
		splitter->sides[index] =
			scenarios->hot_atoms[splitter->members[index]].chance.each[seed] <
			whole.wanted.each[seed] / whole.size;
	for (size_t round = 0; weigh_sides(splitter); round++)
		if (round == MAX_ROUNDS || !reassign(splitter))
			return true;
	return false;
}

static void split(struct groups *groups, size_t number, struct splitter *splitter)
{
	const struct group group = groups->tree[number];
	uint32_t *second = NULL, count = 0;

	splitter->members = groups->members + group.first;
	splitter->count = group.count;
	if (group.count < 2 || !find_split(splitter))
		return;
	for (size_t index = 0; index < group.count; index++) {
		if (splitter->sides[index])
			arrput(second, splitter->members[index]);
		else
			splitter->members[count++] = splitter->members[index];
	}
	for (size_t index = 0; index < arrlenu(second); index++)
		splitter->members[count + index] = second[index];
	arrfree(second);
	groups->tree[number].first_child = (uint32_t)arrlenu(groups->tree);
	arrput(groups->tree, ((struct group){ group.first, count, splitter->totals[0].size, 0 }));
	arrput(groups->tree, ((struct group){ group.first + count, group.count - count,
					      splitter->totals[1].size, 0 }));
}

struct sort_key {
	uint32_t group, hot;
	uint64_t earliest; /* the fewest bytes of its group that a scenario calls before it */
};

static int by_key(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->earliest, b->earliest) ?: COMPARE(a->hot, b->hot);
}

/*
 * Sorts each leaf by first use. Where scenarios disagree, the one that uses the atom earliest
 * decides: to return to a page that has been read is free, and to jump ahead is not.
 */
static void sort_by_first_use(struct groups *groups, const struct scenarios *scenarios)
{
	const size_t count = arrlenu(scenarios->hot_atoms);
	struct sort_key *keys = memory_zeroed(count, sizeof(*keys));
	uint64_t *bytes_used = memory_zeroed(count, sizeof(*bytes_used));

	array_each(group, groups->tree) {
		for (uint32_t index = 0; !group->first_child && index < group->count; index++) {
			const uint32_t hot = groups->members[group->first + index];

			keys[hot] = (struct sort_key){ group->first, hot, UINT64_MAX };
		}
	}
	for (size_t scenario = 0; scenario < scenarios->count; scenario++) {
		memset(bytes_used, 0, count * sizeof(*bytes_used));
		array_each(hot, scenarios->call_orders[scenario]) {
			struct sort_key *key = &keys[*hot];

			if (bytes_used[key->group] < key->earliest)
				key->earliest = bytes_used[key->group];
			bytes_used[key->group] += (uint64_t)scenarios->hot_atoms[*hot].size;
		}
	}
	qsort(keys, count, sizeof(*keys), by_key);
	for (size_t index = 0; index < count; index++)
		groups->members[index] = keys[index].hot;
	free(bytes_used);
	free(keys);
}

void groups_find(struct groups *groups, const struct scenarios *scenarios, uint64_t window_bytes)
{
	const uint32_t count = (uint32_t)arrlenu(scenarios->hot_atoms);
	struct splitter splitter = { .scenarios = scenarios, .sides = memory_zeroed(count, 1) };
	struct group all = { .count = count };

	*groups = (struct groups){ 0 };
	for (uint32_t hot = 0; hot < count; hot++) {
		arrput(groups->members, hot);
		all.size += scenarios->hot_atoms[hot].size;
	}
	splitter.amplification = 1 + (float)window_bytes * (float)count / all.size;
	arrput(groups->tree, all);
	for (size_t depth = 0, next = 0; depth < MAX_DEPTH; depth++)
		for (const size_t end = arrlenu(groups->tree); next < end; next++)
			split(groups, next, &splitter);
	sort_by_first_use(groups, scenarios);
	free(splitter.sides);
}

void groups_free(struct groups *groups)
{
	arrfree(groups->tree);
	arrfree(groups->members);
}
