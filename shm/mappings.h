/* Which file a process has mapped at an address, from its /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mappings {
	int fd; /* the open file, or a negative number */
	/* Before Linux 6.11: the file's text, as far as it has been needed. */
	char *text;
	size_t length, capacity;
};

struct mapping {
	uint64_t inode; /* on overlayfs, not always the one that stat gives */
	char path[512]; /* empty if it is longer, or if there is no file */
};

struct mappings mappings_open(const char *path);
void mappings_close(struct mappings *mappings);

/* For an address that has been mapped since before mappings_open. */
bool mappings_find(struct mappings *mappings, uint64_t address, struct mapping *mapping);
