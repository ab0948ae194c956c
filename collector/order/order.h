/*
 * The optimiser: a link order that lets start-ups read little of a program, and in few reads.
 *
 * A cold start faults on code, and each fault reads a read-ahead window of the file. The optimiser
 * minimises the major faults of a mean start-up, by weight, on the machines of a deployment. It is
 * deterministic: the same traces, program and deployment give the same order.
 *
 *   Step               Gives
 *   matched_program.h  The traces' calls, as functions of the build that is to be ordered
 *   atoms.h            Atoms: the input sections, in the units that the linker can move
 *   footprints.h       For each start-up, the atoms that it touches, in order of first use
 *   scenarios.h        At most 64 clusters of footprints (MinHash, greedy k-centre). An atom
 *                      that any of them touches is hot, and has a chance and a rank in each
 *   groups.h           Groups of hot atoms that the same scenarios use (recursive bisection)
 *   arrangement.h      One layout of the groups (local search)
 *   block_heads.h      The same, with early functions at the start of each window
 *   seams.h            Or, where those gain nothing, with no large function between two reads
 *   cold_atoms.h       After the hot atoms, the rest, by feature (dominator tree)
 *   order_file.h       The text that the linker takes
 *
 * order_make runs the steps from atoms to cold atoms. The arrangement and the heads are judged by
 * trial.h, and the figures that the user sees come from prediction.h. Both use reads.h, the one
 * model of the kernel. docs/ordering.md has what each step gains, and the origin of each constant.
 */
#pragma once

#include "collector/order/atoms.h"
#include "collector/order/deployment.h"
#include "collector/order/matched_program.h"

struct order {
	struct atoms atoms;
	uint32_t *layout; /* an array of atoms' numbers */
	size_t hot_count; /* the hot atoms come first, and then the cold ones */

	/* Counts of functions. */
	size_t called, invisible, untraced; /* in the order */
	size_t nameless;		    /* called, but the linker has no way to name them */
	size_t fixed;			    /* called, in an output section that no order reaches */
	size_t large;			    /* called, in an output section such as .ltext.NAME */
	size_t sharing;			    /* called, and in one section with others */
};

/* Learns from the program's first `count` start-ups. `map` may be NULL. */
void order_make(struct order *order, const struct matched_program *matched, size_t count,
		const struct link_map *map, enum linker linker, struct deployment deployment);
void order_free(struct order *order);

/* What shows that the program lacks function sections, without which an order cannot work. */
enum section_sharing {
	SHARING_NONE,
	SHARING_BY_MAP,
	SHARING_BY_PADDING, /* a guess, where there is no map of this link */
};

enum section_sharing order_section_sharing(const struct order *order,
					   const struct program *program);
