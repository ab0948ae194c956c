/* What changes whenever a file's content does. A build id does not: binaries get patched. */
#pragma once

#include "formats/base/clock.h"

#include <stdint.h>
#include <sys/stat.h>

struct file_identity {
	uint64_t device, inode, size;
	uint64_t modified_ns, changed_ns;
	/* 1 where it names the file's other copy, the one that shows its system calls. */
	uint64_t is_for_system_calls;
};

static inline struct file_identity file_identity_of(const struct stat *file)
{
	return (struct file_identity){ file->st_dev,
				       file->st_ino,
				       (uint64_t)file->st_size,
				       timespec_ns(file->st_mtim),
				       timespec_ns(file->st_ctim),
				       0 };
}
