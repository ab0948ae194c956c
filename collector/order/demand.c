#include "collector/order/demand.h"

#include <xxhash.h>

enum {
	SKETCH_BINS = 256,
};

/* The least hash in each bin. Two sets agree in about the share of bins that they overlap by. */
struct sketch {
	uint16_t bins[SKETCH_BINS];
};

struct member {
	struct sketch sketch;
	float distance; /* to its scenario's centre */
	uint32_t scenario;
};

struct timed_need {
	float time;
	uint32_t need;
};

static void draw_sketch(struct sketch *sketch, const struct walk *walk, const uint32_t *hashes)
{
	memset(sketch, 0xff, sizeof(*sketch));
	array_each(piece, walk->pieces) {
		uint16_t *bin = &sketch->bins[hashes[*piece] % SKETCH_BINS];
		const uint16_t value = (uint16_t)(hashes[*piece] >> 17);

		*bin = value < *bin ? value : *bin;
	}
}

/* Never 0, so that walks get a scenario each while there are enough. */
static float distance_between(const struct sketch *a, const struct sketch *b)
{
	unsigned differing = 0, used = 0;

	for (size_t bin = 0; bin < SKETCH_BINS; bin++) {
		differing += a->bins[bin] != b->bins[bin];
		used += (a->bins[bin] & b->bins[bin]) != UINT16_MAX;
	}
	return (float)(differing + 1) / (float)(used + 1);
}

/* The next centre is always the walk that those so far serve worst. Returns how many there are. */
static size_t choose_centres(struct walk *walks, struct member *members, size_t *centres)
{
	size_t count = 0;

	for (; count < MAX_SCENARIOS && count < arrlenu(walks); count++) {
		double worst = -1;

		for (size_t index = 0; index < arrlenu(walks); index++) {
			const double loss = walks[index].weight * members[index].distance *
					    members[index].distance;

			if (loss > worst) {
				worst = loss;
				centres[count] = index;
			}
		}
		for (size_t index = 0; index < arrlenu(walks); index++) {
			struct member *member = &members[index];
			const float distance =
				index == centres[count]
					? 0
					: distance_between(&member->sketch,
							   &members[centres[count]].sketch);

			if (distance < member->distance) {
				member->distance = distance;
				member->scenario = (uint32_t)count;
			}
		}
	}
	return count;
}

static struct member *sketch_walks(const struct pieces *pieces, struct walk *walks)
{
	struct member *members = memory_zeroed(arrlenu(walks), sizeof(*members));
	uint32_t *hashes = memory_zeroed(arrlenu(pieces->list), sizeof(*hashes));

	for (uint32_t piece = 0; piece < arrlenu(pieces->list); piece++)
		hashes[piece] = (uint32_t)XXH3_64bits(&piece, sizeof(piece));
	for (size_t index = 0; index < arrlenu(walks); index++) {
		draw_sketch(&members[index].sketch, &walks[index], hashes);
		members[index].distance = 2; /* more than any */
	}
	free(hashes);
	return members;
}

/* Returns the number of each piece's need. */
static uint32_t *list_needs(struct demand *demand, const struct pieces *pieces, struct walk *walks)
{
	uint32_t *need_of = memory_zeroed(arrlenu(pieces->list), sizeof(*need_of));

	array_each(walk, walks)
		array_each(piece, walk->pieces)
			need_of[*piece] = 1;
	for (uint32_t piece = 0; piece < arrlenu(pieces->list); piece++) {
		if (!need_of[piece])
			continue;
		need_of[piece] = (uint32_t)arrlenu(demand->needs);
		arrput(demand->needs,
		       ((struct need){ .piece = piece,
				       .size = (float)(pieces->list[piece].size ?: 1) }));
	}
	return need_of;
}

/* What a scenario is made of. Its rows lie together here, and far apart in the needs. */
struct tally {
	const uint32_t *need_of;
	double *weights, total_weight;
	float *times; /* 0 for none */
	struct timed_need *timeline;
};

/* The first walk sets the times. What only a later one has comes just after what led to it. */
static void add_to_tally(struct tally *tally, const struct walk *walk)
{
	const float step = tally->total_weight ? 1.0F / 64 : 1;
	float time = 0;

	array_each(piece, walk->pieces) {
		const uint32_t need = tally->need_of[*piece];

		if (!tally->times[need]) {
			tally->times[need] = time + step;
			arrput(tally->timeline, ((struct timed_need){ time + step, need }));
		}
		time = tally->times[need];
		tally->weights[need] += walk->weight;
	}
	tally->total_weight += walk->weight;
}

static int by_time(const void *left, const void *right)
{
	const struct timed_need *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->need, b->need);
}

/* Leaves the tally empty. */
static void finish_scenario(struct demand *demand, size_t scenario, struct tally *tally)
{
	array_sort(tally->timeline, by_time);
	demand->weight.each[scenario] = (float)tally->total_weight;
	array_each(timed, tally->timeline) {
		struct need *need = &demand->needs[timed->need];

		arrput(demand->timelines[scenario], timed->need);
		need->chance.each[scenario] =
			(float)(tally->weights[timed->need] / tally->total_weight);
		need->time.each[scenario] = (float)arrlenu(demand->timelines[scenario]);
		tally->weights[timed->need] = 0;
		tally->times[timed->need] = 0;
	}
	array_clear(tally->timeline);
	tally->total_weight = 0;
}

void demand_find(struct demand *demand, const struct pieces *pieces, struct walk *walks)
{
	struct member *members = sketch_walks(pieces, walks);
	size_t centres[MAX_SCENARIOS] = { 0 };
	struct tally tally = { 0 };
	uint32_t *need_of;

	*demand = (struct demand){ .scenario_count = choose_centres(walks, members, centres) };
	demand->quad_count = (demand->scenario_count + 3) / 4;
	tally.need_of = need_of = list_needs(demand, pieces, walks);
	tally.weights = memory_zeroed(arrlenu(demand->needs), sizeof(*tally.weights));
	tally.times = memory_zeroed(arrlenu(demand->needs), sizeof(*tally.times));
	for (size_t scenario = 0; scenario < demand->scenario_count; scenario++) {
		add_to_tally(&tally, &walks[centres[scenario]]);
		for (size_t index = 0; index < arrlenu(walks); index++)
			if (members[index].scenario == scenario && index != centres[scenario])
				add_to_tally(&tally, &walks[index]);
		finish_scenario(demand, scenario, &tally);
	}
	arrfree(tally.timeline);
	free(tally.times);
	free(tally.weights);
	free(need_of);
	free(members);
}

void demand_free(struct demand *demand)
{
	for (size_t scenario = 0; scenario < demand->scenario_count; scenario++)
		arrfree(demand->timelines[scenario]);
	arrfree(demand->needs);
}
