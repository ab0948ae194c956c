/*
 * Finds the collector's published answer about a module. It makes the checks that the collector
 * would make of this process, and finds nothing if one of them fails or cannot be made.
 */
#pragma once

#include "shm/answers.h"
#include "shm/mappings.h"

struct known_modules {
	struct answer_table table;
	int cache;		  /* the folder, once a copy has been needed */
	struct mappings mappings; /* not open if this process may use no answer */
};

void known_modules_open(struct known_modules *known);
void known_modules_close(struct known_modules *known);

/* Gives what the collector would reply, and the armed copy's open file or -1. */
bool known_modules_find(struct known_modules *known, const struct module_request *request,
			struct reply *reply, int *copy_fd);
