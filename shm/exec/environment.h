/*
 * Puts the probe into an environment, or takes it out, and keeps everything else in its order.
 * Nothing here allocates, because it runs in vfork children.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It lies beside the probe, which has Node load it. */
#define NODE_SCRIPT_NAME "onset-node.cjs"

struct environment_change {
	const char *probe_path;	   /* NULL takes the probe out of LD_PRELOAD */
	const char *session_entry; /* NULL takes the session out */
};

/* A NULL environment counts as an empty one, as it does for execve. */
const char *environment_value(char *const *environment, const char *name);
bool environment_has_probe(char *const *environment);
/* Valgrind puts a library of its own in LD_PRELOAD, for a static program too. */
bool environment_has_valgrind(char *const *environment);

/* The bytes that environment_apply needs. */
size_t environment_size(char *const *environment, const struct environment_change *change);
/* Builds the new environment at the start of `memory`, which is aligned for pointers. */
char **environment_apply(char *const *environment, const struct environment_change *change,
			 void *memory);
/* Takes the probe out of LD_PRELOAD in place, in an environment that the caller owns. */
void environment_drop_probe(char **environment);
