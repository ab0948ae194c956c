/* A function order that lets start-ups read little of a program, and in few reads. */
#pragma once

#include "collector/order/pieces.h"
#include "collector/order/subject.h"

struct order {
	struct pieces pieces;
	uint32_t *sequence;  /* an array of pieces */
	size_t needed_count; /* the rest of the sequence is only likely to be called */

	/* Counts of functions. */
	size_t called, invisible, likely; /* in the order */
	size_t nameless;		  /* called, but the linker has no way to name them */
	size_t sharing;			  /* called, and in one section with others */
};

/* Learns from the first `count` of the subject's start-ups. `map` may be NULL. */
void order_make(struct order *order, const struct subject *subject, size_t count,
		const struct link_map *map, enum linker linker);
void order_free(struct order *order);

/* Whether the link map shows that the program lacks function sections. */
bool order_mostly_shares_sections(const struct order *order);

/* The address of each function in a link that follows the order. The caller frees them. */
uint64_t *order_addresses(const struct order *order, const struct program *program);

/*
 * LLVM's "area under the page fault curve", which knows no sizes: a page is 32 functions of the
 * order, and each call adds the pages touched so far. A start-up counts as often as its weight.
 */
uint64_t order_area(const struct order *order, const struct start_up *start_ups, size_t count);

/* How many of the needed pieces follow the one before them in `linked`, a later link. */
size_t order_count_followed(const struct order *order, const struct program *program,
			    const struct program *linked);
