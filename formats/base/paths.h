/* Names of files, and whether they still lead to a file that is open. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

/* The folder that holds `path`. Free it. */
char *path_folder(const char *path);
/* Creates `path` and the folders above it, as far as it can. */
void path_make_folders(const char *path, mode_t mode);
bool path_ends_with(const char *path, const char *suffix);

/* `path` with its links resolved, or NULL unless that is a file with this inode. Free it. */
char *path_resolve(const char *path, ino_t inode);

bool is_same_inode(const struct stat *first, const struct stat *second);
bool path_leads_to(const char *path, int fd);

struct fd_path {
	char text[32];
};

/* The name in /proc, which reaches an open file even if it has no other. */
struct fd_path path_of_fd(int fd);
/* The name that an open file has, or had when it was deleted; empty if unknown. */
void path_last_name(int fd, const struct stat *file, char path[PATH_MAX]);
/* The absolute name that an open file has now, or NULL if it has been deleted. Free it. */
char *path_find(int fd);
