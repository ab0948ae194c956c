#include "collector/binary/cache.h"

#include "collector/binary/prepared.h"
#include "formats/containers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define ENTRY_SUFFIX ".armed"
#define DEFAULT_LIMIT_MB 4096

static void make_folders(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	mkdir(path, 0700);
}

/* Returns what is wrong with the open folder, or NULL. */
static const char *judge_folder(int fd)
{
	struct statvfs system;
	struct stat folder;

	if (fstat(fd, &folder) || fstatvfs(fd, &system))
		return strerror(errno);
	if (folder.st_uid != geteuid())
		return "it belongs to another user";
	if (system.f_flag & ST_NOEXEC)
		return "its file system is mounted noexec";
	if (system.f_flag & ST_RDONLY || !(folder.st_mode & S_IWUSR))
		return "it is read-only";
	/* What others may have put there already is caught by the owner check on each entry. */
	if (folder.st_mode & (S_IRWXG | S_IRWXO) && fchmod(fd, 0700))
		return "other users can write to it";
	return NULL;
}

/* Takes over `path`. Returns what is wrong with it, or NULL. */
static const char *try_folder(struct cache *cache, char *path, int flags)
{
	cache_close(cache);
	cache->path = path;
	flags |= O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	cache->fd = open(path, flags);
	if (cache->fd < 0 && errno == ENOENT) {
		make_folders(path);
		cache->fd = open(path, flags);
	}
	if (cache->fd < 0)
		return errno == ENOENT ? "it cannot be created" : strerror(errno);
	return judge_folder(cache->fd);
}

static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value == '/' ? value : NULL;
}

int cache_open(struct cache *cache, struct error *notice)
{
	const char *base = absolute_variable("XDG_CACHE_HOME");
	const char *problem;
	char *usual;
	int result = 0;

	*cache = (struct cache){ .fd = -1 };
	notice->message[0] = '\0';
	problem = base || absolute_variable("HOME")
			  ? try_folder(cache,
				       base ? memory_format("%s/onset", base)
					    : memory_format("%s/.cache/onset", getenv("HOME")),
				       0)
			  : "HOME is not set";
	if (!problem)
		return 0;
	usual = memory_format("%s", cache->path ?: "~/.cache/onset");
	/* In a folder that all can write to, a link could be anyone's. */
	if (try_folder(cache,
		       memory_format("%s/onset-cache-%u", absolute_variable("TMPDIR") ?: "/tmp",
				     geteuid()),
		       O_NOFOLLOW)) {
		result = error_set(
			notice, EACCES,
			"%s: cannot use the cache: %s; nor %s. No calls are recorded. Set "
			"XDG_CACHE_HOME to a folder of your own that allows execution.",
			usual, problem, cache->path);
		cache_close(cache);
	} else {
		error_set(notice, 0,
			  "%s: cannot use the cache: %s. Using %s; set XDG_CACHE_HOME to choose "
			  "another place.",
			  usual, problem, cache->path);
	}
	free(usual);
	return result;
}

void cache_close(struct cache *cache)
{
	if (cache->fd >= 0)
		close(cache->fd);
	free(cache->path);
	*cache = (struct cache){ .fd = -1 };
}

struct cache_name cache_name_of(const struct file_identity *identity)
{
	const XXH128_hash_t key =
		XXH3_128bits_withSeed(identity, sizeof(*identity), PREPARED_VERSION);
	struct cache_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 "%016" PRIx64 ENTRY_SUFFIX, key.high64,
		 key.low64);
	return name;
}

static struct cache_name unfinished_name(int builder)
{
	struct cache_name name;

	snprintf(name.text, sizeof(name.text), "unfinished-%d" ENTRY_SUFFIX, builder);
	return name;
}

int cache_open_entry(const struct cache *cache, const struct cache_name *name)
{
	int fd = openat(cache->fd, name->text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat file;

	if (fd < 0)
		return -errno;
	if (fstat(fd, &file) || file.st_uid != geteuid() || file.st_mode & (S_IWGRP | S_IWOTH)) {
		close(fd);
		return -EPERM;
	}
	/* Trimming goes by this time. An hour's precision spares nearly every run the write. */
	if (time(NULL) - file.st_mtime > 3600)
		futimens(fd, NULL);
	return fd;
}

struct stored_entry {
	uint64_t used_ns, size;
	struct cache_name name;
};

static int newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct stored_entry *)right)->used_ns,
		       ((const struct stored_entry *)left)->used_ns);
}

/* Removes the entries that were used longest ago. Processes that have one mapped keep it. */
static void trim(const struct cache *cache, const struct cache_name *keep)
{
	const char *setting = getenv("ONSET_CACHE_MB");
	const uint64_t limit_mb = (setting ? strtoull(setting, NULL, 10) : 0) ?: DEFAULT_LIMIT_MB;
	DIR *folder = fdopendir(openat(cache->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	struct stored_entry *entries = NULL;
	uint64_t total = 0;

	for (const struct dirent *item; folder && (item = readdir(folder));) {
		const char *suffix = strrchr(item->d_name, '.');
		struct stored_entry entry = { 0 };
		struct stat file;

		if (!suffix || strcmp(suffix, ENTRY_SUFFIX) != 0 ||
		    !memccpy(entry.name.text, item->d_name, '\0', sizeof(entry.name.text)) ||
		    fstatat(cache->fd, item->d_name, &file, AT_SYMLINK_NOFOLLOW))
			continue;
		entry.used_ns = timespec_ns(file.st_mtim);
		entry.size = (uint64_t)file.st_size;
		arrput(entries, entry);
	}
	array_sort(entries, newest_first);
	array_each(entry, entries) {
		total += entry->size;
		if (total >> 20 >= limit_mb && strcmp(entry->name.text, keep->text) != 0)
			unlinkat(cache->fd, entry->name.text, 0);
	}
	arrfree(entries);
	if (folder)
		closedir(folder);
}

/*
 * File times advance in ticks. A file rewritten within the tick of its last change would keep its
 * identity, so nothing is read from it until that tick is over.
 */
static void outwait_timestamp(const struct file_identity *identity)
{
	const bool whole_seconds = identity->changed_ns % SECOND == 0;
	const uint64_t tick_ns = (whole_seconds ? 2000 : 20) * MILLISECOND;
	const uint64_t age_ns = clock_ns(CLOCK_REALTIME) - identity->changed_ns;

	if (age_ns < tick_ns)
		usleep((useconds_t)((tick_ns - age_ns) / 1000));
}

static int check_unchanged(int module_fd, const struct file_identity *identity)
{
	struct stat file;

	if (fstat(module_fd, &file))
		return -errno;
	/* Deleting or renaming it changes only its ctime, and leaves the content good. */
	return (uint64_t)file.st_size == identity->size &&
			       timespec_ns(file.st_mtim) == identity->modified_ns
		       ? 0
		       : -ESTALE;
}

int cache_build_entry(const struct cache *cache, prepare_function *prepare, int module_fd,
		      const char *path, const struct file_identity *identity,
		      _Atomic uint32_t *percent)
{
	const struct cache_name name = cache_name_of(identity), draft = unfinished_name(getpid());
	int fd, result;

	cache_discard_unfinished(cache, getpid());
	fd = openat(cache->fd, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	outwait_timestamp(identity);
	result = prepare(module_fd, path, fd, percent) ?: check_unchanged(module_fd, identity);
	/* After a power cut, a name without its data would be run as code. */
	if (!result && (fdatasync(fd) || renameat(cache->fd, draft.text, cache->fd, name.text)))
		result = -errno;
	close(fd);
	if (result)
		cache_discard_unfinished(cache, getpid());
	else
		trim(cache, &name);
	return result;
}

void cache_discard_unfinished(const struct cache *cache, int builder)
{
	unlinkat(cache->fd, unfinished_name(builder).text, 0);
}
