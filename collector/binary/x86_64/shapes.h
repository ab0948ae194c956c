/*
 * Decodes whole programs quickly. An instruction's prefixes, opcode, ModRM and SIB bytes fix its
 * length and what its operands mean, and a program has few such heads. So Zydis is asked once for
 * each head, and a tree of their bytes keeps the answers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum x86_role {
	X86_ROLE_NONE,
	X86_ROLE_BRANCH,	/* its immediate counts from its end */
	X86_ROLE_ACCESS,	/* it reads or writes memory relative to rip */
	X86_ROLE_LOAD_ADDRESS,	/* a lea relative to rip */
	X86_ROLE_INDIRECT_JUMP, /* but not one relative to rip */
	X86_ROLE_CALL,		/* a branch that returns */
	X86_ROLE_SYSTEM_CALL,
};

/* The immediates are an instruction's last bytes, and a displacement comes just before them. */
struct x86_shape {
	uint8_t length; /* 0 where no instruction starts */
	uint8_t role : 4, immediate_size : 4;
};

/* For each value of a head's next byte: a shape, or else the node to go on in, or else zeros. */
struct x86_shape_link {
	struct x86_shape shape;
	uint16_t node;
};

/* It starts as zeros, and serves one thread. */
struct x86_shapes {
	struct x86_shape_link (*nodes)[256];
	size_t node_count;
};

/* What Zydis says of the instruction at `code`, which the tree then learns. */
struct x86_shape x86_shapes_learn(struct x86_shapes *shapes, const uint8_t *code, size_t available);
void x86_shapes_free(struct x86_shapes *shapes);

static inline struct x86_shape x86_shapes_find(struct x86_shapes *shapes, const uint8_t *code,
					       size_t available)
{
	struct x86_shape_link link = { 0 };

	for (size_t at = 0; shapes->nodes && at < available && (!at || link.node); at++)
		link = shapes->nodes[link.node][code[at]];
	return link.shape.length && link.shape.length <= available
		       ? link.shape
		       : x86_shapes_learn(shapes, code, available);
}
