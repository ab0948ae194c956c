#include "collector/modules/module_lists.h"

#include "formats/base/bytes.h"
#include "formats/base/output_file.h"
#include "shm/os/sys.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

/*
 * A list's file has its paths, each followed by a NUL, and then their hash, seeded with the key. So
 * a torn write passes for no list, and keys can share a fixed number of files, which never need
 * trimming.
 */
#define FOLDER ".lists"

enum {
	FILE_COUNT = 1024,
	MAX_LIST_SIZE = 1 << 20,
};

static uint64_t hash_text(uint64_t seed, const char *text)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed + 1;
}

uint64_t module_list_key(const struct file_identity *program, const char **patterns)
{
	uint64_t key = XXH3_64bits(program, sizeof(*program));

	array_each(pattern, patterns)
		key = hash_text(key, *pattern);
	return hash_text(hash_text(key, getenv("LD_LIBRARY_PATH")), getenv("LD_PRELOAD"));
}

static int open_list(const struct cache *cache, uint64_t key, int flags)
{
	char name[sizeof(FOLDER) + 16];

	snprintf(name, sizeof(name), FOLDER "/%u", (unsigned)(key % FILE_COUNT));
	return openat(cache->fd, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

/* NULL if there is no whole list for this key. Free it. */
static char *read_paths(int fd, uint64_t key, size_t *size)
{
	const off_t length = lseek(fd, 0, SEEK_END);
	uint64_t hash;
	char *paths;

	if (length < (off_t)sizeof(hash) || length > MAX_LIST_SIZE)
		return NULL;
	paths = memory_zeroed((size_t)length + 1, 1);
	*size = (size_t)length - sizeof(hash);
	if (pread(fd, paths, (size_t)length, 0) == length) {
		memcpy(&hash, paths + *size, sizeof(hash));
		if (hash == XXH3_64bits_withSeed(paths, *size, key))
			return paths;
	}
	free(paths);
	return NULL;
}

static bool has_entry(const struct cache *cache, const char *path)
{
	struct file_identity identity;
	struct stat file;

	if (stat(path, &file))
		return false;
	identity = file_identity_of(&file);
	return !fstatat(cache->fd, cache_name_of(&identity).text, &file, 0);
}

bool module_list_is_prepared(const struct cache *cache, uint64_t key)
{
	const int fd = open_list(cache, key, O_RDONLY);
	size_t size = 0;
	char *paths = fd < 0 ? NULL : read_paths(fd, key, &size);
	bool is_prepared = paths != NULL;

	for (size_t at = 0; is_prepared && at < size; at += strlen(paths + at) + 1)
		is_prepared = has_entry(cache, paths + at);
	sys_close(fd);
	free(paths);
	return is_prepared;
}

void module_list_store(const struct cache *cache, uint64_t key, const char **paths)
{
	uint8_t *bytes = NULL;
	uint64_t hash;
	int fd;

	array_each(path, paths)
		bytes_put(&bytes, *path, strlen(*path) + 1);
	hash = XXH3_64bits_withSeed(bytes, arrlenu(bytes), key);
	bytes_put(&bytes, &hash, sizeof(hash));
	mkdirat(cache->fd, FOLDER, 0700);
	fd = open_list(cache, key, O_WRONLY | O_CREAT | O_TRUNC);
	/* After a failure, the loader is asked again next time. */
	if (fd >= 0)
		write_fully(fd, bytes, arrlenu(bytes));
	sys_close(fd);
	arrfree(bytes);
}
