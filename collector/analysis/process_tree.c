#include "collector/analysis/process_tree.h"

/* Links are image numbers plus one. Node 0 is the root of all runs. */
struct node {
	size_t first_child, last_child, next_sibling, next_image;
};

struct visit {
	size_t node;
	uint32_t depth;
	bool follows_exec;
};

static struct node *link_images(const struct trace_set *set)
{
	struct node *nodes = memory_zeroed(arrlenu(set->images) + 1, sizeof(*nodes));
	struct {
		uint64_t key;
		size_t value;
	} *latest = NULL; /* by run and pid */

	for (size_t number = 1; number <= arrlenu(set->images); number++) {
		const struct trace_image *image = &set->images[number - 1];
		const uint64_t run = (uint64_t)image->run << 32;
		const size_t previous = hmget(latest, run | image->pid);
		struct node *parent = &nodes[hmget(latest, run | image->ppid)];

		hmput(latest, run | image->pid, number);
		if (previous && set->images[previous - 1].end == END_EXEC &&
		    image->origin == ORIGIN_EXEC) {
			nodes[previous].next_image = number;
			continue;
		}
		*(parent->last_child ? &nodes[parent->last_child].next_sibling
				     : &parent->first_child) = number;
		parent->last_child = number;
	}
	hmfree(latest);
	return nodes;
}

struct tree_row *process_tree_rows(const struct trace_set *set)
{
	struct node *nodes = link_images(set);
	struct tree_row *rows = NULL;
	struct visit *stack = NULL;

	arrput(stack, ((struct visit){ .node = nodes[0].first_child }));
	while (arrlen(stack)) {
		const struct visit visit = arrpop(stack);
		const struct node *node = &nodes[visit.node];

		if (!visit.node)
			continue;
		arrput(rows, ((struct tree_row){ &set->images[visit.node - 1], visit.depth,
						 visit.follows_exec }));
		arrput(stack, ((struct visit){ node->next_sibling, visit.depth, false }));
		arrput(stack, ((struct visit){ node->next_image, visit.depth, true }));
		arrput(stack, ((struct visit){ node->first_child, visit.depth + 1, false }));
	}
	arrfree(stack);
	free(nodes);
	return rows;
}
