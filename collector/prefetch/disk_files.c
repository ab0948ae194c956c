#include "collector/prefetch/disk_files.h"

#include "collector/os/process_facts.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "formats/base/paths.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

struct seen_file {
	/* The time tells a file from an earlier one that had its inode. */
	struct file_identity {
		uint64_t device, inode, modified_ns;
	} key;
	size_t index;
};

static struct file_identity identity_of(const struct stat *file)
{
	return (struct file_identity){ file->st_dev, file->st_ino, timespec_ns(file->st_mtim) };
}

/* File systems such as /proc and /sys have no blocks. */
bool path_is_on_disk(const char *path)
{
	struct statfs system;

	return !statfs(path, &system) && system.f_type != TMPFS_MAGIC &&
	       (system.f_blocks || system.f_type == FUSE_SUPER_MAGIC);
}

/* `link` leads to the file, and may be a thread's descriptor. */
static size_t enter(struct disk_files *files, int thread, const char *link, const struct stat *file)
{
	size_t index = NO_DISK_FILE;
	struct stat named;
	char *path;

	if (!file->st_nlink || !path_is_on_disk(link))
		return NO_DISK_FILE;
	path = realpath(link, NULL);
	if (path && !stat(path, &named) && is_same_inode(file, &named))
		index = file_use_add_file(files->use, path, (uint64_t)file->st_size,
					  (uint64_t)file->st_mtime);
	else
		file_use_add_blind_spot(files->use, BLIND_TO_OTHER_MOUNTS, thread, NULL);
	free(path);
	return index;
}

static size_t find(struct disk_files *files, int thread, const char *link, const struct stat *file)
{
	const struct file_identity identity = identity_of(file);

	if (!S_ISREG(file->st_mode) || !file->st_size)
		return NO_DISK_FILE;
	if (hmgeti(files->seen, identity) < 0)
		hmputs(files->seen,
		       ((struct seen_file){ identity, enter(files, thread, link, file) }));
	return hmgets(files->seen, identity).index;
}

size_t disk_files_find_open(struct disk_files *files, int thread, int fd)
{
	struct stat file;
	char link[64];

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", thread, fd);
	if (!stat(link, &file))
		return find(files, thread, link, &file);
	if (errno == EACCES)
		file_use_add_blind_spot(files->use, BLIND_TO_HIDDEN, thread, NULL);
	return NO_DISK_FILE;
}

static bool is_mapped_as(const char *path, const struct stat *file, uint64_t inode)
{
	bool is_same = file->st_ino == inode;

	if (!is_same && S_ISREG(file->st_mode)) {
		const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		is_same = file_maps_as_inode(fd, inode);
		sys_close(fd);
	}
	return is_same;
}

size_t disk_files_find_mapped(struct disk_files *files, int pid, uint64_t start, uint64_t end,
			      uint64_t inode)
{
	char link[80], path[PATH_MAX] = "";
	struct stat file;

	/* Only root may follow this link. Unlike the name in `maps`, its text is unambiguous. */
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
	if (readlink(link, path, sizeof(path) - 1) < 0 || *path != '/')
		return NO_DISK_FILE;
	if (!stat(path, &file) && is_mapped_as(path, &file, inode))
		return find(files, pid, path, &file);
	if (!path_ends_with(path, " (deleted)"))
		file_use_add_blind_spot(files->use, BLIND_TO_OTHER_MOUNTS, pid, NULL);
	return NO_DISK_FILE;
}

void disk_files_close(struct disk_files *files)
{
	for (size_t index = 0; index < hmlenu(files->seen); index++) {
		const struct seen_file *seen = &files->seen[index];
		struct used_file *used;
		struct stat now;

		if (seen->index == NO_DISK_FILE)
			continue;
		used = &files->use->files[seen->index];
		used->has_changed |= stat(used->key, &now) || (uint64_t)now.st_size != used->size ||
				     identity_of(&now).modified_ns != seen->key.modified_ns;
	}
	hmfree(files->seen);
}
