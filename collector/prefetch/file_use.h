/* Which pages of which files a run has used, in the order of their first use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a run may have used without being seen. */
enum blind_spot {
	BLIND_TO_PRIVILEGED,
	BLIND_TO_DEBUGGED,
	BLIND_TO_32_BITS,
	BLIND_TO_HIDDEN, /* a process that may not be inspected */
	BLIND_TO_OTHER_MOUNTS,
	BLIND_TO_ASYNCHRONOUS_READS,
	BLIND_SPOT_COUNT,
};

struct use_caveats {
	bool is_cut;	/* at LIST_MOST_PAGES */
	bool is_coarse; /* some mapped pages are there only for lying near a used one */
	char blind_spots[BLIND_SPOT_COUNT][32]; /* the name of the first program with each, or "" */
};

struct used_file {
	char *key;		 /* its absolute path */
	uint64_t size, modified; /* as in struct list_entry */
	uint64_t pages;		 /* that were used */
	bool has_changed;	 /* during the run, or it is gone */
};

/* Of LIST_PAGE_SIZE. */
struct used_page {
	struct file_page {
		uint64_t file, page;
	} key;
};

/* Both are maps, whose entries stay in the order in which they were added. */
struct file_use {
	struct used_file *files;
	struct used_page *pages;
	struct use_caveats caveats;
};

/* Returns the file's index. One that is there already stays as it is. */
size_t file_use_add_file(struct file_use *use, const char *path, uint64_t size, uint64_t modified);
/* Adds the pages of those bytes, as far as the file has them. */
void file_use_add_bytes(struct file_use *use, size_t file, uint64_t offset, uint64_t size);
/* Notes that the program which this thread runs, or else the one of this name, has it. */
void file_use_add_blind_spot(struct file_use *use, enum blind_spot spot, int thread,
			     const char *name);
void file_use_free(struct file_use *use);

/* These pass it from one process to another, through an empty file. */
bool file_use_send(const struct file_use *use, int fd);
void file_use_receive(struct file_use *use, int fd);
