/* What changes whenever a file's content does. A build id does not: binaries get patched. */
#pragma once

#include "formats/base/clock.h"

#include <stdint.h>
#include <sys/stat.h>

/* What an armed copy shows. With neither, it has only the sites that follow a module's own calls.
 */
enum copy_content {
	COPY_FIRST_CALLS = 1 << 0,
	COPY_SYSTEM_CALLS = 1 << 1,
};

struct file_identity {
	uint64_t device, inode, size;
	uint64_t modified_ns, changed_ns;
	uint64_t contents; /* enum copy_content: which of the file's copies is meant */
};

static inline struct file_identity file_identity_of(const struct stat *file)
{
	return (struct file_identity){ file->st_dev,
				       file->st_ino,
				       (uint64_t)file->st_size,
				       timespec_ns(file->st_mtim),
				       timespec_ns(file->st_ctim),
				       COPY_FIRST_CALLS };
}
