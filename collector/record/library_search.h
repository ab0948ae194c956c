/*
 * Counts the files that glibc's loader tried in vain at a program's start. That is over before the
 * probe runs, so this goes through the same folders by the same rules.
 */
#pragma once

#include <stdint.h>

/* It owns its texts. */
struct sought_module {
	char *name; /* the loader's, which is the try that worked */
	char *path; /* the same from the root; for the program, with its links resolved */
	char *rpath, *runpath; /* or NULL */
	char **needed;	       /* an array */
	/* The results. */
	uint32_t tries, library_path_tries;
};

void sought_module_free(struct sought_module *module);

/*
 * What the loader tries within each folder, such as "glibc-hwcaps/x86-64-v3/", and last "". That
 * depends on its version and on the processor, so this starts onset's own and asks it. An array.
 */
char **library_search_subfolders(void);

/* `modules` is an array in the loader's order, the program first. `library_path` may be NULL. */
void library_search_replay(struct sought_module **modules, const char *library_path,
			   char **subfolders);
