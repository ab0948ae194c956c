#include "collector/record/system_call_catalog.h"

#include "collector/binary/system_call_names.h"
#include "collector/modules/companions.h"

#include <xxhash.h>

#define OTHER_PATHS "[other paths]"

enum {
	PATHS_BUDGET = 32 << 20,
	BYTES_BESIDE_PATH = 96, /* in the two maps that hold it */
};

static char *name_of(unsigned number)
{
	const struct system_call_names *run = companion_load("system_call_names");

	for (; run && run->names; run++) {
		const char *name = run->names;

		for (unsigned passed = run->first_number; *name && passed < number; passed++)
			name += strcspn(name, " ") + 1;
		if (*name && number >= run->first_number)
			return memory_copy(name, strcspn(name, " "));
	}
	return number == SYSTEM_CALL_OTHER ? memory_format("syscall_unknown")
					   : memory_format("syscall_%u", number);
}

static enum descriptor_use use_of(const char *name)
{
	static const char *const names[] = {
		[USES_FIRST] =
			(" read write pread64 pwrite64 readv writev preadv pwritev preadv2 "
			 "pwritev2 lseek fstat fstatfs getdents getdents64 ioctl flock fsync "
			 "fdatasync sync_file_range syncfs ftruncate fallocate fadvise64 "
			 "readahead fchdir fchmod fchown fgetxattr flistxattr copy_file_range "),
		[PROTECTS] = " mprotect ",
		[OPENS] = " open openat openat2 creat ",
		[CLOSES] = " close ",
		[CLOSES_RANGE] = " close_range ",
		[DUPLICATES] = " dup dup2 dup3 ",
		[CLONES] = " clone clone3 ",
		[CONTROLS] = " fcntl ",
	};
	char *word = memory_format(" %s ", name);
	enum descriptor_use use = CONTROLS;

	while (use != USES_NONE && !strstr(names[use], word))
		use--;
	free(word);
	return use;
}

struct call_facts system_call_catalog_find(struct system_call_catalog *catalog,
					   struct native_writer *writer, unsigned number)
{
	if (!catalog->calls)
		catalog->calls = memory_zeroed(SYSTEM_CALL_OTHER + 1, sizeof(*catalog->calls));
	if (!catalog->calls[number].name) {
		char *name = name_of(number);

		catalog->calls[number] =
			(struct call_facts){ native_intern_string(writer, name), use_of(name) };
		free(name);
	}
	return catalog->calls[number];
}

text_id system_call_catalog_path(struct system_call_catalog *catalog, struct native_writer *writer,
				 const char *path)
{
	const uint64_t hash = XXH3_64bits(path, strlen(path));

	if (hmgeti(catalog->paths, hash) < 0) {
		if (catalog->path_bytes >= PATHS_BUDGET)
			return native_intern_string(writer, OTHER_PATHS);
		catalog->path_bytes += strlen(path) + BYTES_BESIDE_PATH;
		hmputs(catalog->paths, (__typeof__(*catalog->paths)){ hash });
	}
	return native_intern_string(writer, path);
}

void system_call_catalog_free(struct system_call_catalog *catalog)
{
	free(catalog->calls);
	hmfree(catalog->paths);
}
