#include "collector/modules/cache.h"

#include "collector/modules/companions.h"
#include "formats/base/containers.h"
#include "formats/base/paths.h"
#include "formats/base/unique.h"
#include "formats/model/trace.h"
#include "shm/os/page.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define ENTRY_SUFFIX ".armed"
#define DRAFT_PREFIX "unfinished-"
#define SECONDS_TO_LOCK 60
#define SECONDS_TO_PREPARE 3600
#define MAX_BUILDS 4
#define KEY_DIGITS 32
#define SOURCE_ATTRIBUTE "user.onset.source"
#define DEFAULT_LIMIT_MB 4096
#define TRIMS_PER_FILLING 64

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
	cache->open_flags = flags;
	flags |= O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	cache->fd = open(path, flags);
	if (cache->fd < 0 && errno == ENOENT) {
		path_make_folders(path, 0700);
		cache->fd = open(path, flags);
	}
	if (cache->fd < 0)
		return errno == ENOENT ? "it cannot be created" : strerror(errno);
	return judge_folder(cache->fd);
}

/* Makes a folder again that has been deleted or moved, under the same descriptor. */
static bool renew(const struct cache *cache)
{
	struct cache fresh = { .fd = -1 };
	bool is_renewed;

	if (!cache->path || path_leads_to(cache->path, cache->fd))
		return false;
	is_renewed = !try_folder(&fresh, memory_format("%s", cache->path), cache->open_flags) &&
		     dup3(fresh.fd, cache->fd, O_CLOEXEC) >= 0;
	cache_close(&fresh);
	return is_renewed;
}

static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value == '/' ? value : NULL;
}

bool cache_move_to_temporary(struct cache *cache)
{
	/* No link is followed: anyone could have put one in the temporary folder. */
	return !try_folder(cache,
			   memory_format("%s/onset-cache-%u", absolute_variable("TMPDIR") ?: "/tmp",
					 geteuid()),
			   O_NOFOLLOW);
}

int cache_open(struct cache *cache, struct error *notice)
{
	const char *base = absolute_variable("XDG_CACHE_HOME");
	const char *cause;
	char *usual;
	int result = 0;

	*cache = (struct cache){ .fd = -1 };
	notice->message[0] = '\0';
	cause = base || absolute_variable("HOME")
			? try_folder(cache,
				     base ? memory_format("%s/onset", base)
					  : memory_format("%s/.cache/onset", getenv("HOME")),
				     0)
			: "HOME is not set";
	if (!cause)
		return 0;
	usual = memory_format("%s", cache->path ?: "~/.cache/onset");
	if (!cache_move_to_temporary(cache)) {
		result = error_set(
			notice, EACCES,
			"%s: cannot use the cache: %s; nor %s. No calls are recorded. Set "
			"XDG_CACHE_HOME to a folder of your own that allows execution.",
			usual, cause, cache->path);
		cache_close(cache);
	} else {
		error_set(notice, 0,
			  "%s: cannot use the cache: %s. Using %s; set XDG_CACHE_HOME to choose "
			  "another place.",
			  usual, cause, cache->path);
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
	/* The layout of a copy depends on the page size, and machines may share a home folder. */
	const XXH128_hash_t key = XXH3_128bits_withSeed(identity, sizeof(*identity),
							companion_analysis_id() ^ page_size());
	struct cache_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 "%016" PRIx64 ENTRY_SUFFIX, key.high64,
		 key.low64);
	return name;
}

static struct cache_name draft_name(uint64_t number)
{
	struct cache_name name;

	snprintf(name.text, sizeof(name.text), DRAFT_PREFIX "%" PRIu64 ENTRY_SUFFIX, number);
	return name;
}

struct cache_name cache_new_draft(void)
{
	return draft_name(unique_number());
}

static int open_file(const struct cache *cache, const char *name)
{
	const int fd = openat(cache->fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

int cache_open_entry(const struct cache *cache, const struct cache_name *name)
{
	int fd = open_file(cache, name->text);
	struct stat file;

	if (fd == -ENOENT && renew(cache))
		fd = open_file(cache, name->text);
	if (fd < 0)
		return fd;
	if (fstat(fd, &file) || file.st_uid != geteuid() || file.st_mode & (S_IWGRP | S_IWOTH)) {
		close(fd);
		return -EPERM;
	}
	/* Trimming goes by this time. An hour's precision spares nearly every run the write. */
	if (time(NULL) - file.st_mtime > 3600)
		futimens(fd, NULL);
	return fd;
}

static int newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct cache_entry *)right)->used_ns,
		       ((const struct cache_entry *)left)->used_ns);
}

/* False for a name that onset would not have given. */
static bool parse_name(const char *name, struct cache_entry *entry)
{
	if (!strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX))) {
		entry->state = ENTRY_IN_PREPARATION;
		entry->name = draft_name(strtoull(name + strlen(DRAFT_PREFIX), NULL, 10));
		return !strcmp(name, entry->name.text);
	}
	snprintf(entry->name.text, sizeof(entry->name.text), "%.*s" ENTRY_SUFFIX, KEY_DIGITS, name);
	return strspn(name, "0123456789abcdef") == KEY_DIGITS && !strcmp(name, entry->name.text);
}

/* A builder holds a lock on its draft, which shows from any pid namespace. */
static bool is_abandoned(const struct cache *cache, const char *draft, const struct stat *file)
{
	bool is_unlocked;
	int fd;

	/* Its builder may have created it, and be about to lock it. */
	if (!file->st_size && time(NULL) - file->st_mtime < SECONDS_TO_LOCK)
		return false;
	fd = open_file(cache, draft);
	if (fd < 0)
		return false;
	/* Where there are no locks, only its age tells. */
	is_unlocked = !flock(fd, LOCK_SH | LOCK_NB) ||
		      (errno != EWOULDBLOCK && time(NULL) - file->st_mtime > SECONDS_TO_PREPARE);
	close(fd);
	return is_unlocked;
}

int cache_list(const struct cache *cache, struct cache_entry **entries)
{
	struct dirent **items = NULL;
	const int count = scandirat(cache->fd, ".", &items, NULL, NULL);

	*entries = NULL;
	if (count < 0)
		return -errno;
	for (int index = 0; index < count; free(items[index++])) {
		const struct dirent *item = items[index];
		struct cache_entry entry = { 0 };
		struct stat file;

		if (!parse_name(item->d_name, &entry) ||
		    fstatat(cache->fd, item->d_name, &file, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(file.st_mode))
			continue;
		if (entry.state == ENTRY_IN_PREPARATION && is_abandoned(cache, item->d_name, &file))
			entry.state = ENTRY_ABANDONED;
		entry.used_ns = timespec_ns(file.st_mtim);
		entry.size = (uint64_t)file.st_size;
		arrput(*entries, entry);
	}
	free(items);
	array_sort(*entries, newest_first);
	return 0;
}

char *cache_entry_source(const struct cache *cache, const struct cache_name *name)
{
	char *entry = memory_format("%s/%s", cache->path, name->text);
	char source[PATH_MAX];
	const ssize_t length = lgetxattr(entry, SOURCE_ATTRIBUTE, source, sizeof(source));

	free(entry);
	return length > 0 ? memory_copy(source, (size_t)length) : NULL;
}

uint64_t cache_limit_mb(void)
{
	return strtoull(getenv("ONSET_CACHE_MB") ?: "", NULL, 10) ?: DEFAULT_LIMIT_MB;
}

/* Removes the entries that were used longest ago. Processes that have one mapped keep it. */
static void trim(const struct cache *cache, const struct cache_name *keep)
{
	const uint64_t limit_mb = cache_limit_mb();
	struct cache_entry *entries;
	uint64_t total = 0;

	cache_list(cache, &entries);
	array_each(entry, entries) {
		total += entry->size;
		if (total >> 20 >= limit_mb && entry->state != ENTRY_IN_PREPARATION &&
		    strcmp(entry->name.text, keep->text) != 0)
			unlinkat(cache->fd, entry->name.text, 0);
	}
	arrfree(entries);
}

/*
 * Trimming looks at every entry, which is too much for each new one. So an entry brings it about
 * with a chance that follows its size, which needs no count that all recordings would share.
 */
static bool is_trim_due(int entry_fd)
{
	const uint64_t interval =
		saturating_multiply(cache_limit_mb(), (1 << 20) / TRIMS_PER_FILLING);
	struct stat entry;

	return fstat(entry_fd, &entry) || unique_number() % interval < (uint64_t)entry.st_size;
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

static int build_once(const struct cache *cache, const struct cache_name *draft,
		      prepare_function *prepare, int module_fd, const char *path,
		      const struct file_identity *identity, _Atomic uint32_t *percent)
{
	const struct cache_name name = cache_name_of(identity);
	const int fd =
		openat(cache->fd, draft->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int result;

	if (fd < 0)
		return -errno;
	/* These two serve only listing and clearing, so the work goes on if they fail. */
	flock(fd, LOCK_EX);
	fsetxattr(fd, SOURCE_ATTRIBUTE, path, strlen(path), 0);
	outwait_timestamp(identity);
	result = prepare(module_fd, path, (uint32_t)identity->contents, fd, percent)
			 ?: check_unchanged(module_fd, identity);
	/* After a power cut, a name without its data would be run as code. */
	if (!result && (fdatasync(fd) || renameat(cache->fd, draft->text, cache->fd, name.text)))
		result = -errno;
	if (result)
		cache_discard_draft(cache, draft);
	else if (is_trim_due(fd))
		trim(cache, &name);
	close(fd);
	return result;
}

int cache_build_entry(const struct cache *cache, const struct cache_name *draft,
		      prepare_function *prepare, int module_fd, const char *path,
		      const struct file_identity *identity, _Atomic uint32_t *percent)
{
	int result = -ENOENT;

	/* The folder can be deleted at any time, and the draft with it. */
	for (int builds = 0; result == -ENOENT && builds < MAX_BUILDS; builds++) {
		renew(cache);
		result = build_once(cache, draft, prepare, module_fd, path, identity, percent);
	}
	return result;
}

void cache_discard_draft(const struct cache *cache, const struct cache_name *draft)
{
	unlinkat(cache->fd, draft->text, 0);
}
