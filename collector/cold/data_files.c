#include "collector/cold/data_files.h"

#include "collector/prefetch/disk_files.h"
#include "collector/prefetch/list_file.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "formats/prefetch/list.h"
#include "shm/exec/environment.h"
#include "shm/os/base_name.h"

#include <sys/stat.h>
#include <unistd.h>

/* Nearly every process maps these, so they stay in memory as the C library itself does. */
static bool is_of_c_library(const char *path)
{
	return !strcmp(path, "/etc/ld.so.cache") || strstr(path, "/lib/locale/") ||
	       !strcmp(base_name(path), "gconv-modules.cache");
}

static void add(struct program_files *files, const char *path, uint64_t used_size)
{
	struct program_file *file = is_of_c_library(path) || !path_is_on_disk(path)
					    ? NULL
					    : program_files_add_data(files, path);

	if (file && used_size < file->size)
		file->size = used_size;
}

void data_files_add_used(struct program_files *files, const struct file_use *use)
{
	for (size_t index = 0; index < shlenu(use->files); index++)
		add(files, use->files[index].key, use->files[index].pages * LIST_PAGE_SIZE);
}

void data_files_add_opened(struct program_files *files, const char *path, uint64_t since_ns)
{
	struct stat file;

	/* The script is onset's own, and no part of the command. */
	if (!stat(path, &file) && file.st_size && timespec_ns(file.st_ctim) < since_ns &&
	    strcmp(base_name(path), NODE_SCRIPT_NAME) != 0)
		add(files, path, UINT64_MAX);
}

static void add_listed(struct program_files *files, const char *list_path)
{
	struct list_contents list;
	struct error passed_over;

	list_file_read(&list, list_path, &passed_over);
	data_files_add_used(files, &list.use);
	list_contents_free(&list);
}

void data_files_add_named(struct program_files *files, char *const *words)
{
	for (; words[0] && words[1]; words++) {
		if (!strcmp(base_name(words[0]), PREFETCH_LAUNCHER))
			add_listed(files, words[1]);
		if (access(words[1], X_OK))
			add(files, words[1], UINT64_MAX);
	}
}
