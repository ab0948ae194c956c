#include "formats/native/keeper.h"

#include "formats/base/containers.h"
#include "formats/base/paths.h"
#include "formats/base/unique.h"
#include "formats/native/presence.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXTENSION ".onset"

enum {
	MAX_STEM = 200, /* leaves room for a number within the longest name of a file */
	MAX_TRIES = 100,
};

void native_keeper_init(struct native_keeper *keeper, struct output_file *file, uint64_t sequence)
{
	*keeper = (struct native_keeper){
		{ .file = file }, sequence, .presence_fd = -1, .spare = spare_new()
	};
}

void native_keeper_free(struct native_keeper *keeper)
{
	if (keeper->presence_fd >= 0)
		close(keeper->presence_fd);
	spare_free(&keeper->spare);
}

int native_keeper_begin(struct native_keeper *keeper, struct error *error)
{
	if (keeper->appender.file->is_shared) {
		keeper->presence_fd = presence_open(keeper->appender.file->final_path);
		presence_announce(keeper->presence_fd, keeper->sequence);
	}
	return native_append(&keeper->appender, NULL, 0, error);
}

/* Makes `next` the recording's file, and leaves it the earlier one to close. */
static void change_file(struct native_keeper *keeper, struct native_appender next)
{
	struct output_file *file = keeper->appender.file;
	const struct output_file earlier = *file;

	file->fd = next.file->fd;
	file->final_path = next.file->final_path;
	next.file->fd = earlier.fd;
	next.file->final_path = earlier.final_path;
	next.file = file;
	keeper->appender = next;
}

static int try_move(struct native_keeper *keeper, const char *path, enum output_mode mode,
		    bool only_continues, struct error *error)
{
	const struct output_file *from = keeper->appender.file;
	struct output_file file;
	struct native_appender next = { .file = &file };
	struct error unused;
	struct stat earlier;
	int result = output_open(&file, path, mode, error);

	if (result)
		return result;
	if (file.is_new && !fstat(from->fd, &earlier))
		fchmod(file.fd, earlier.st_mode & ACCESSPERMS);
	result = native_append_rest(&next, from, keeper->sequence, only_continues, error);
	if (result)
		native_take_back(&file);
	else
		change_file(keeper, next);
	output_close(&file, 0, &unused);
	return result;
}

/* Puts the recording into the file at `path`, which merges may keep replacing meanwhile. */
static int move_to(struct native_keeper *keeper, const char *path, enum output_mode mode,
		   bool only_continues, struct error *error)
{
	int result = -EAGAIN;

	for (int tries = 0; result == -EAGAIN && tries < MAX_TRIES; tries++)
		result = try_move(keeper, path, mode, only_continues, error);
	return result;
}

/* A merge into the file passes the start of the recording on to the file that replaces it. */
static void follow_merge(struct native_keeper *keeper)
{
	struct output_file *file = keeper->appender.file;
	char *present_name = path_find(file->fd), last_name[PATH_MAX];
	struct error unused;
	struct stat status;

	if (present_name || fstat(file->fd, &status)) {
		free(present_name);
		return;
	}
	/* It may have been renamed before it was merged. */
	path_last_name(file->fd, &status, last_name);
	if (strcmp(last_name, file->final_path) != 0 &&
	    !move_to(keeper, last_name, OUTPUT_JOIN, true, &unused))
		file->fate = OUTPUT_RENAMED;
	else if (move_to(keeper, file->final_path, OUTPUT_JOIN, true, &unused))
		keeper->has_no_successor = true;
}

/* Leaves the file to whoever wrote over it, and goes on in one that has no name. */
static int start_again_from_spare(struct native_keeper *keeper, struct error *error)
{
	struct output_file *file = keeper->appender.file;
	const int fd = keeper->spare.is_given_up ? -1 : memfd_create("onset-trace", MFD_CLOEXEC);
	struct stat earlier;

	if (fd < 0)
		return -ESTALE;
	if (!fstat(file->fd, &earlier))
		fchmod(fd, earlier.st_mode & ACCESSPERMS);
	close(file->fd);
	file->fd = fd;
	keeper->appender = (struct native_appender){ .file = file };
	return spare_append_to(&keeper->spare, &keeper->appender, error);
}

int native_keeper_write(struct native_keeper *keeper, const void *chunks, size_t size,
			struct error *error)
{
	int result = native_append(&keeper->appender, chunks, size, error);

	if (!keeper->appender.file->is_shared)
		return result;
	if (result == -ESTALE)
		result = start_again_from_spare(keeper, error)
				 ?: native_append(&keeper->appender, chunks, size, error);
	spare_add(&keeper->spare, chunks, size);
	if (!result && !keeper->appender.was_named && !keeper->has_no_successor)
		follow_merge(keeper);
	return result;
}

/* A name of its own for the recording, such as trace-1f0c93a7.onset. Free it. */
static char *new_name_in(const char *folder, const char *path)
{
	const char *name = basename(path);
	const size_t stem =
		strlen(name) - (path_ends_with(name, EXTENSION) ? strlen(EXTENSION) : 0);

	return memory_format("%s/%.*s-%08x" EXTENSION, folder,
			     stem < MAX_STEM ? (int)stem : MAX_STEM, name,
			     (unsigned)unique_number());
}

static int move_to_new_name(struct native_keeper *keeper, const char *folder, struct error *error)
{
	char *path = new_name_in(folder, keeper->appender.file->final_path);
	const int result = move_to(keeper, path, OUTPUT_NEW, false, error);

	free(path);
	return result;
}

/* Writes the recording again: under its name if it can, then beside it, then anywhere. */
static int rescue(struct native_keeper *keeper, const char *folder, struct error *error)
{
	struct output_file *file = keeper->appender.file;
	const bool appends = file->mode == OUTPUT_APPEND;
	struct error cause;
	int result;

	if (!move_to(keeper, file->final_path, OUTPUT_JOIN, !appends, &cause))
		return 0;
	file->fate = OUTPUT_WRITTEN_AGAIN;
	path_make_folders(folder, ACCESSPERMS);
	if (!move_to(keeper, file->final_path, OUTPUT_NEW, false, &cause))
		return 0;
	/* Another writer may have made it just now. */
	if (appends && !move_to(keeper, file->final_path, OUTPUT_JOIN, false, &cause))
		return 0;
	result = move_to_new_name(keeper, folder, &cause);
	if (!result || !move_to_new_name(keeper, getenv("TMPDIR") ?: P_tmpdir, error))
		return 0;
	return error_set(
		error, -result,
		"%s: it was deleted or replaced during the recording, which is lost. %.4000s",
		file->path, cause.message);
}

/* Where the file is now, or NULL. The next recording would delete it from where one has put it. */
static char *find_lasting_name(const struct output_file *file, const char *folder)
{
	char *path = path_find(file->fd), *own_path;

	if (!path || file->mode == OUTPUT_APPEND || !path_ends_with(path, OLD_SUFFIX) ||
	    !strcmp(path, file->final_path))
		return path;
	own_path = new_name_in(folder, file->final_path);
	rename(path, own_path);
	free(own_path);
	free(path);
	return path_find(file->fd);
}

int native_keeper_settle(struct native_keeper *keeper, struct error *error)
{
	struct output_file *file = keeper->appender.file;
	char *folder, *path;
	int result = 0;

	if (!file->is_shared || keeper->appender.was_named)
		return 0;
	folder = path_folder(file->final_path);
	path = find_lasting_name(file, folder);
	if (path) {
		free(file->final_path);
		file->final_path = path;
		file->fate = OUTPUT_RENAMED;
	} else {
		result = rescue(keeper, folder, error);
	}
	free(folder);
	return result;
}
