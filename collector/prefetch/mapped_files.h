/*
 * Finds the pages of its files that a traced process has touched: they are those that its page
 * tables have. That holds whoever owns the files, and whatever is in the page cache.
 *
 * A fault also maps the page's neighbours, unless a userfaultfd watches the mapping. So where it
 * can, this registers each with one that is asynchronous, and so never holds the process up.
 */
#pragma once

#include "collector/prefetch/disk_files.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>

/* For the system call. With the last, it needs no privilege. */
#define USERFAULTFD_FLAGS (O_CLOEXEC | UFFD_USER_MODE_ONLY)

struct file_mapping {
	uint64_t start, end, offset;
	size_t file;
};

struct mapped_files {
	struct disk_files *files;
	int pagemap, userfaultfd;      /* or -1 */
	struct file_mapping *mappings; /* an array */
};

/* Whether this kernel, and any filter on this process, allow such a userfaultfd. */
bool userfaultfd_is_usable(void);

/* Starts with what the process has mapped now. It takes `userfaultfd`, which may be -1. */
void mapped_files_open(struct mapped_files *mapped, struct disk_files *files, int pid,
		       int userfaultfd);
/* Adds the first page of each file, which an exec has read without touching it. */
void mapped_files_add_headers(const struct mapped_files *mapped);
void mapped_files_close(struct mapped_files *mapped);

void mapped_files_add(struct mapped_files *mapped, struct file_mapping mapping);
/* Adds the touched pages between those addresses to the run's use. */
void mapped_files_collect(const struct mapped_files *mapped, uint64_t start, uint64_t end);
/* Forgets those addresses. */
void mapped_files_remove(struct mapped_files *mapped, uint64_t start, uint64_t end);
/* Follows an mremap of the mapping that has the address `from`, once that has succeeded. */
void mapped_files_move(struct mapped_files *mapped, uint64_t from, uint64_t old_size, uint64_t to,
		       uint64_t new_size);
