#include "collector/order/seams.h"

#include <sys/param.h>

static uint64_t size_at(const struct layout_walk *walk, size_t place)
{
	return (uint64_t)walk->scenarios->hot_atoms[walk->layout[place]].size;
}

void layout_walk_step(struct layout_walk *walk)
{
	walk->offset += size_at(walk, walk->place++);
}

void seam_fill(struct layout_walk *walk, uint64_t seam, uint64_t reach)
{
	uint32_t *layout = walk->layout;
	uint64_t waiting = 0;

	for (size_t place = walk->place;
	     place < arrlenu(layout) && walk->offset < seam && waiting < reach; place++) {
		const uint32_t hot = layout[place];
		const uint64_t size = size_at(walk, place);

		if (walk->offset + size > seam) {
			waiting += size;
			continue;
		}
		memmove(layout + walk->place + 1, layout + walk->place,
			(place - walk->place) * sizeof(*layout));
		layout[walk->place++] = hot;
		walk->offset += size;
	}
}

/*
 * The link decides where in a page the code starts. So a seam is a whole number of windows after
 * the byte at which the reads began: that is in the next read's first page however the code lies.
 */
static void add_seams(uint64_t **seams, const struct scenarios *scenarios,
		      const uint32_t *call_order, const uint64_t *offsets, struct file_reads *reads)
{
	uint64_t *seam_in = memory_zeroed(reads->page_count, sizeof(*seam_in));

	array_each(hot, call_order) {
		const uint64_t end = offsets[*hot] + (uint64_t)scenarios->hot_atoms[*hot].size;

		for (uint64_t page = offsets[*hot] / PAGE_BYTES; page * PAGE_BYTES < end; page++) {
			if (!file_reads_touch(reads, (uint32_t)page))
				continue;
			if (seam_in[page])
				arrput(*seams, seam_in[page]);
			if (page + reads->window < reads->page_count)
				seam_in[page + reads->window] =
					(seam_in[page] ?: MAX(offsets[*hot], page * PAGE_BYTES)) +
					(uint64_t)reads->window * PAGE_BYTES;
		}
	}
	free(seam_in);
}

/* Returns a sorted array. */
static uint64_t *find_seams(const struct scenarios *scenarios,
			    const struct deployment_machines *machines, const uint32_t *layout)
{
	uint64_t *offsets = memory_zeroed(arrlenu(layout), sizeof(*offsets));
	uint64_t *seams = NULL, size = 0;
	struct file_reads reads;

	array_each(hot, layout) {
		offsets[*hot] = size;
		size += (uint64_t)scenarios->hot_atoms[*hot].size;
	}
	file_reads_init(&reads, (uint32_t)(size / PAGE_BYTES) + 1);
	for (size_t machine = 0; machine < machines->count; machine++) {
		if (machines->each[machine].is_centred)
			continue;
		for (size_t scenario = 0; scenario < scenarios->count; scenario++) {
			file_reads_restart(&reads, machines->each[machine]);
			add_seams(&seams, scenarios, scenarios->call_orders[scenario], offsets,
				  &reads);
		}
	}
	file_reads_free(&reads);
	free(offsets);
	array_sort(seams, compare_uint64);
	return seams;
}

void seams_clear(const struct scenarios *scenarios, const struct deployment_machines *machines,
		 uint32_t *layout)
{
	uint64_t *seams = find_seams(scenarios, machines, layout);
	struct layout_walk walk = { .scenarios = scenarios, .layout = layout };

	array_each(seam, seams) {
		while (walk.place < arrlenu(layout) &&
		       walk.offset + size_at(&walk, walk.place) <= *seam)
			layout_walk_step(&walk);
		/* A smaller one leaves the start of some function in each of its pages. */
		if (walk.place < arrlenu(layout) && size_at(&walk, walk.place) > PAGE_BYTES)
			seam_fill(&walk, *seam, machines->each[0].bytes);
	}
	arrfree(seams);
}
