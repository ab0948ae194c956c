/* What `onset prepare` is to work on: the programs and libraries named, and those that they need.
 */
#pragma once

#include "collector/cold/program_files.h"
#include "collector/modules/bulk_preparation.h"

struct wanted_files {
	struct program_files files;
	size_t *named;		     /* an array of places in `files` */
	struct bulk_module *modules; /* an array */
};

/* Takes a path, or a name on PATH or in the current folder. */
int wanted_files_add(struct wanted_files *wanted, const char *name, struct error *error);
/* Fills in `modules` with those that a recording would arm, and those that were named. */
void wanted_files_choose(struct wanted_files *wanted);
void wanted_files_free(struct wanted_files *wanted);
