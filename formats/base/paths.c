#include "formats/base/paths.h"

#include "formats/base/containers.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DELETED_SUFFIX " (deleted)"
/* NFS keeps a file that is deleted while it is open under such a name, until it is closed. */
#define NFS_DELETED_PREFIX "/.nfs"

char *path_folder(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? memory_copy(path, (size_t)(slash - path) ?: 1) : memory_format(".");
}

void path_make_folders(const char *path, mode_t mode)
{
	char *part = memory_format("%s/", path);

	for (char *slash = part; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(part, mode);
		*slash = '/';
	}
	free(part);
}

bool path_ends_with(const char *path, const char *suffix)
{
	return strlen(path) >= strlen(suffix) &&
	       !strcmp(path + strlen(path) - strlen(suffix), suffix);
}

char *path_resolve(const char *path, ino_t inode)
{
	char *real = inode ? realpath(path, NULL) : NULL;
	struct stat file;

	if (real && !stat(real, &file) && file.st_ino == inode)
		return real;
	free(real);
	return NULL;
}

bool is_same_inode(const struct stat *first, const struct stat *second)
{
	return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

bool path_leads_to(const char *path, int fd)
{
	struct stat named, opened;

	return !stat(path, &named) && !fstat(fd, &opened) && is_same_inode(&named, &opened);
}

struct fd_path path_of_fd(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

void path_last_name(int fd, const struct stat *file, char path[PATH_MAX])
{
	const ssize_t length = readlink(path_of_fd(fd).text, path, PATH_MAX - 1);

	path[length > 0 ? length : 0] = '\0';
	if (!file->st_nlink && path_ends_with(path, DELETED_SUFFIX))
		path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
}

char *path_find(int fd)
{
	char *path = realpath(path_of_fd(fd).text, NULL);

	if (path && path_leads_to(path, fd) &&
	    strncmp(strrchr(path, '/'), NFS_DELETED_PREFIX, strlen(NFS_DELETED_PREFIX)) != 0)
		return path;
	free(path);
	return NULL;
}
