/* Tells which of the files that a run opens lie on a disk, and enters those in its use. */
#pragma once

#include "collector/prefetch/file_use.h"

#define NO_DISK_FILE SIZE_MAX

struct disk_files {
	struct file_use *use;
	struct seen_file *seen; /* a map */
};

bool path_is_on_disk(const char *path);

/* These give the index of a file that a traced thread has open, or that a process has mapped. */
size_t disk_files_find_open(struct disk_files *files, int thread, int fd);
size_t disk_files_find_mapped(struct disk_files *files, int pid, uint64_t start, uint64_t end,
			      uint64_t inode);
/* Notes which files have changed since they were first seen, and frees its own memory. */
void disk_files_close(struct disk_files *files);
