#include "collector/order/leads.h"

#include "collector/order/blocks.h"

#define NO_LEAD UINT32_MAX

enum {
	/* A lead that comes a page early is read with the previous stretch, and leads nothing. */
	STRETCH = SHORT_READ + 64,
	PAGE_BYTES = 4096,
	MAX_LEAD_SIZE = 512,
	MAX_LEADS_PER_STRETCH = 3,
	/* A group offers its first few small functions, and one more for so many of its bytes. */
	MIN_OFFERS = 4,
	BYTES_PER_OFFER = 4096,
	/* How far down the row to look for what fills a stretch exactly. */
	MAX_LOOK_AHEAD = 1024,
};

/* These count in reads. A step back within a stretch costs one only if nothing else has read it. */
#define STEP_BACK 0.5F
#define MAX_STEPS_BACK 1.0F
/* A lead that is earlier than the next stretches, and early at all, leaves time for their leads. */
#define FORESIGHT 0.1F
#define HASTE_PER_RANK 3e-5F
/* A lead mostly causes a read, and is not worth moving for less than the second figure. */
#define LIKELY_COST 0.6F
#define LEAST_GAIN 0.02F

struct lead {
	uint32_t need;
	uint64_t offset;
};

struct stretch {
	struct block block;
	union per_scenario steps_back; /* what they cost without a lead */
};

struct candidate {
	uint32_t need;
	float weight; /* of the scenarios that call it */
};

struct chooser {
	const struct demand *demand;
	struct stretch *stretches; /* arrays */
	struct block *passed;	   /* the stretches so far, with their leads */
	struct candidate *candidates;
	bool *is_placed; /* for each need */
};

static struct stretch *cut_into_stretches(const struct demand *demand, const uint32_t *row)
{
	struct stretch *stretches = NULL;
	uint64_t offset = 0;

	for (size_t place = 0; place < arrlenu(row); place++) {
		const struct need *need = &demand->needs[row[place]];
		struct stretch *stretch;

		while (arrlenu(stretches) <= offset / STRETCH)
			arrput(stretches, ((struct stretch){ .block = block_empty() }));
		stretch = &arrlast(stretches);
		for (size_t index = 0; offset % STRETCH >= PAGE_BYTES && index < demand->quad_count;
		     index++) {
			const quad back = quad_if(
				need->time.quads[index] < stretch->block.first_time.quads[index],
				need->chance.quads[index] * stretch->block.chance.quads[index]);

			stretch->steps_back.quads[index] =
				quad_min(stretch->steps_back.quads[index] + STEP_BACK * back,
					 quad_of(MAX_STEPS_BACK));
		}
		block_add(demand, &stretch->block, need);
		offset += (uint64_t)need->size;
	}
	array_each(stretch, stretches)
		stretch->block.size = STRETCH;
	return stretches;
}

/* The start of the row is entered first as it is, so it stays. */
static struct candidate *list_candidates(const struct demand *demand, const struct groups *groups,
					 uint32_t very_first)
{
	struct candidate *candidates = NULL;

	array_each(group, groups->tree) {
		size_t offers =
			group->halves ? 0 : MIN_OFFERS + (size_t)group->size / BYTES_PER_OFFER;

		for (uint32_t member = 0; member < group->count && offers; member++) {
			const uint32_t number = groups->needs[group->first + member];
			const struct need *need = &demand->needs[number];

			if (need->size > MAX_LEAD_SIZE || number == very_first)
				continue;
			arrput(candidates,
			       ((struct candidate){ number, demand_weigh(demand, &need->chance) }));
			offers--;
		}
	}
	return candidates;
}

/* The chance that the scenarios need the block, and have called `lead` by then. */
static quad led(const struct need *lead, const struct block *block, size_t index)
{
	return quad_if(lead->time.quads[index] < block->first_time.quads[index],
		       quad_min(lead->chance.quads[index], block->chance.quads[index]));
}

/* What a block costs the scenarios if it comes next. */
static float cost_next(const struct chooser *chooser, const struct block *block,
		       union per_scenario chance)
{
	const float unsheltered = demand_weigh(chooser->demand, &chance);

	return unsheltered - block_shelter(chooser->demand, chooser->passed,
					   arrlenu(chooser->passed), 0, block, &chance);
}

/* The reads that the lead would save, or 0 if that is unlikely to be more than `best`. */
static float rate_lead(const struct chooser *chooser, const struct stretch *stretch,
		       const struct candidate *candidate, float best)
{
	const struct demand *demand = chooser->demand;
	const struct need *lead = &demand->needs[candidate->need];
	union per_scenario spared;
	struct block alone;
	quad gain = { 0 };

	for (size_t index = 0; index < demand->quad_count; index++) {
		spared.quads[index] = led(lead, &stretch->block, index);
		gain += demand->weight.quads[index] *
			(stretch->steps_back.quads[index] * spared.quads[index] -
			 HASTE_PER_RANK * lead->chance.quads[index] * lead->time.quads[index]);
	}
	if (quad_sum(gain) + demand_weigh(demand, &spared) - LIKELY_COST * candidate->weight <=
	    best)
		return 0;
	for (const struct stretch *next = stretch + 1;
	     next < stretch + LONG_READ / SHORT_READ && next <= &arrlast(chooser->stretches);
	     next++)
		for (size_t index = 0; index < demand->quad_count; index++)
			gain += FORESIGHT * demand->weight.quads[index] *
				quad_min(spared.quads[index], led(lead, &next->block, index));
	alone = block_empty();
	block_add(demand, &alone, lead);
	return quad_sum(gain) + cost_next(chooser, &stretch->block, spared) -
	       cost_next(chooser, &alone, lead->chance);
}

static uint32_t choose_lead(const struct chooser *chooser, const struct stretch *stretch)
{
	const float wanted = demand_weigh(chooser->demand, &stretch->block.chance);
	uint32_t lead = NO_LEAD;
	float best = LEAST_GAIN;

	array_each(candidate, chooser->candidates) {
		const float shared = candidate->weight < wanted ? candidate->weight : wanted;
		float gain;

		if (chooser->is_placed[candidate->need] ||
		    shared * (1 + MAX_STEPS_BACK) - LIKELY_COST * candidate->weight <= best)
			continue;
		gain = rate_lead(chooser, stretch, candidate, best);
		if (gain > best) {
			best = gain;
			lead = candidate->need;
		}
	}
	return lead;
}

static void pass_lead(struct chooser *chooser, struct stretch *stretch, uint32_t lead)
{
	const struct need *need = &chooser->demand->needs[lead];

	chooser->is_placed[lead] = true;
	arrput(chooser->passed, block_empty());
	block_add(chooser->demand, &arrlast(chooser->passed), need);
	/* A further lead is of use only to the other scenarios. */
	for (size_t index = 0; index < chooser->demand->quad_count; index++)
		stretch->block.chance.quads[index] -= led(need, &stretch->block, index);
}

/* Returns an array, by offset, and marks the leads as placed. */
static struct lead *choose_leads(const struct demand *demand, const struct groups *groups,
				 const uint32_t *row, bool *is_placed)
{
	struct chooser chooser = { .demand = demand,
				   .stretches = cut_into_stretches(demand, row),
				   .candidates = list_candidates(demand, groups, row[0]),
				   .is_placed = is_placed };
	struct lead *leads = NULL;

	array_each(stretch, chooser.stretches) {
		const uint64_t offset = (uint64_t)(stretch - chooser.stretches) * STRETCH;
		const struct block whole = stretch->block;

		for (size_t count = 0; offset && count < MAX_LEADS_PER_STRETCH; count++) {
			const uint32_t lead = choose_lead(&chooser, stretch);

			if (lead == NO_LEAD)
				break;
			pass_lead(&chooser, stretch, lead);
			arrput(leads, ((struct lead){ lead, offset }));
		}
		arrput(chooser.passed, whole);
	}
	arrfree(chooser.stretches);
	arrfree(chooser.passed);
	arrfree(chooser.candidates);
	return leads;
}

struct packer {
	const struct demand *demand;
	const uint32_t *row;
	bool *is_placed;
	size_t next; /* all of the row before it is placed */
	uint32_t *sequence;
	uint64_t offset;
};

static void place(struct packer *packer, uint32_t need)
{
	arrput(packer->sequence, need);
	packer->is_placed[need] = true;
	packer->offset += (uint64_t)packer->demand->needs[need].size;
}

/* What does not fit waits for the next stretch, unless it fits in none. */
static void fill_up_to(struct packer *packer, uint64_t end)
{
	size_t passed_over = 0;

	for (size_t at = packer->next;
	     at < arrlenu(packer->row) && packer->offset < end && passed_over < MAX_LOOK_AHEAD;
	     at++) {
		const uint32_t need = packer->row[at];
		const uint64_t size = (uint64_t)packer->demand->needs[need].size;

		if (!packer->is_placed[need] &&
		    (size <= end - packer->offset || (!passed_over && size > SHORT_READ)))
			place(packer, need);
		passed_over += !packer->is_placed[need];
		packer->next += !passed_over;
	}
}

uint32_t *leads_place(const struct demand *demand, const struct groups *groups, const uint32_t *row)
{
	struct packer packer = { .demand = demand,
				 .row = row,
				 .is_placed = memory_zeroed(arrlenu(row), sizeof(bool)) };
	struct lead *leads = choose_leads(demand, groups, row, packer.is_placed);

	array_each(lead, leads) {
		fill_up_to(&packer, lead->offset);
		place(&packer, lead->need);
	}
	fill_up_to(&packer, UINT64_MAX);
	arrfree(leads);
	free(packer.is_placed);
	return packer.sequence;
}
