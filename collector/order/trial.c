#include "collector/order/trial.h"

struct place {
	uint32_t piece;
	uint64_t offset;
};

static struct touch *list_touches(const struct trial *trial, const uint32_t *call_order,
				  const struct place *places)
{
	bool *is_touched = memory_zeroed(trial->reads.page_count, sizeof(*is_touched));
	struct touch *touches = NULL;

	array_each(hot, call_order) {
		const struct place place = places[*hot];
		const uint64_t end =
			place.offset + (uint64_t)trial->scenarios->hot_atoms[*hot].size;

		for (uint64_t page = place.offset / PAGE_BYTES; page * PAGE_BYTES < end; page++) {
			bool *was_touched = &is_touched[trial->first_pages[place.piece] + page];

			if (!*was_touched)
				arrput(touches, ((struct touch){ place.piece, (uint32_t)page }));
			*was_touched = true;
		}
	}
	free(is_touched);
	return touches;
}

void trial_init(struct trial *trial, const struct scenarios *scenarios,
		const struct deployment_machines *machines, const uint32_t *layout,
		const struct group *pieces)
{
	struct place *places = memory_zeroed(arrlenu(layout), sizeof(*places));
	uint32_t page_count = 0;

	*trial = (struct trial){ scenarios, machines,
				 .first_pages = memory_zeroed(arrlenu(pieces), sizeof(uint32_t)) };
	for (uint32_t piece = 0; piece < arrlenu(pieces); piece++) {
		uint64_t offset = 0;

		for (uint32_t member = 0; member < pieces[piece].count; member++) {
			const uint32_t hot = layout[pieces[piece].first + member];

			places[hot] = (struct place){ piece, offset };
			offset += (uint64_t)scenarios->hot_atoms[hot].size;
		}
		arrput(trial->sizes, offset);
		trial->first_pages[piece] = page_count;
		page_count += (uint32_t)(offset / PAGE_BYTES) + 1;
	}
	file_reads_init(&trial->reads, page_count);
	for (size_t scenario = 0; scenario < scenarios->count; scenario++)
		trial->touches[scenario] =
			list_touches(trial, scenarios->call_orders[scenario], places);
	free(places);
}

void trial_free(struct trial *trial)
{
	for (size_t scenario = 0; scenario < trial->scenarios->count; scenario++)
		arrfree(trial->touches[scenario]);
	file_reads_free(&trial->reads);
	free(trial->first_pages);
	arrfree(trial->sizes);
}

static double mean_faults(struct trial *trial, struct read_ahead machine)
{
	double faults = 0;

	for (size_t scenario = 0; scenario < trial->scenarios->count; scenario++) {
		file_reads_restart(&trial->reads, machine);
		array_each(touch, trial->touches[scenario])
			file_reads_touch(&trial->reads,
					 trial->first_pages[touch->piece] + touch->page);
		faults +=
			trial->scenarios->weight.each[scenario] * (double)trial->reads.major_faults;
	}
	return faults;
}

double trial_cost(struct trial *trial, const uint32_t *sequence)
{
	uint64_t offset = 0;
	double cost = 1;

	for (size_t place = 0; place < arrlenu(trial->sizes); place++) {
		trial->first_pages[sequence[place]] = (uint32_t)(offset / PAGE_BYTES);
		offset += trial->sizes[sequence[place]];
	}
	for (size_t machine = 0; machine < trial->machines->count; machine++)
		cost *= mean_faults(trial, trial->machines->each[machine]);
	return cost;
}
