#include "collector/record/library_search.h"

#include "collector/os/output_reader.h"
#include "formats/base/containers.h"
#include "formats/base/paths.h"
#include "shm/exec/unprobed.h"
#include "shm/os/base_name.h"

#include <string.h>
#include <unistd.h>

#define NO_FOLDER "/dev/null"

enum {
	MAX_SUBFOLDERS = 64
};

void sought_module_free(struct sought_module *module)
{
	free(module->name);
	free(module->path);
	free(module->rpath);
	free(module->runpath);
	array_each(name, module->needed)
		free(*name);
	arrfree(module->needed);
}

/* The line is "PID: search path=FOLDER/SUBFOLDER:...:FOLDER", a tab, and where that comes from. */
static void take_subfolders(void *context, char *line)
{
	char ***subfolders = context, *list = strstr(line, "search path=" NO_FOLDER);

	if (!list || *subfolders)
		return;
	list[strcspn(list, "\t")] = '\0';
	while ((list = strstr(list, NO_FOLDER "/")) && arrlen(*subfolders) + 1 < MAX_SUBFOLDERS) {
		list += strlen(NO_FOLDER "/");
		arrput(*subfolders, memory_format("%.*s/", (int)strcspn(list, ":"), list));
	}
	arrput(*subfolders, memory_copy("", 0));
}

char **library_search_subfolders(void)
{
	char *tunables = memory_format("GLIBC_TUNABLES=%s", getenv("GLIBC_TUNABLES") ?: "");
	char *environment[] = { "LD_TRACE_LOADED_OBJECTS=1", "LD_DEBUG=libs",
				("LD_LIBRARY_PATH=" NO_FOLDER), tunables, NULL };
	char **subfolders = NULL;

	read_program_output((char *[]){ "/proc/self/exe", NULL }, environment, STDERR_FILENO,
			    take_subfolders, &subfolders);
	if (!subfolders)
		arrput(subfolders, memory_copy("", 0));
	free(tunables);
	return subfolders;
}

/* The loader tries a subfolder once, and again only if it exists. Each has a bit. */
struct folder {
	char *key; /* it ends with a slash, or is empty */
	uint64_t tried, existing;
	size_t list; /* the latest that had it */
};

struct seeker {
	size_t *rpath, *runpath; /* arrays of folders */
	const struct seeker *needed_by;
};

struct replay {
	char **subfolders;
	struct folder *folders; /* a map */
	size_t *library_path;	/* an array of folders */
	size_t lists;
};

static uint64_t existing_in(const struct replay *replay, const char *folder)
{
	const size_t count = arrlenu(replay->subfolders);
	uint64_t existing = count ? UINT64_C(1) << (count - 1) : 0;
	struct stat file;

	/* The working folder may change, so the loader never gives up on a relative one. */
	if (*folder != '/')
		return UINT64_MAX;
	if (stat(folder, &file))
		return 0;
	/* Where links are counted, a folder with two has no other in it. */
	for (size_t index = 0; index + 1 < count && file.st_nlink != 2; index++) {
		char *path = memory_format("%s%s", folder, replay->subfolders[index]);

		existing |= (uint64_t)!access(path, F_OK) << index;
		free(path);
	}
	return existing;
}

static size_t length_without_slashes(const char *folder, size_t length)
{
	while (length && folder[length - 1] == '/')
		length--;
	return length;
}

static char *expand(const char *entry, size_t length, const char *origin)
{
	static const char *const tokens[] = { "$ORIGIN", "${ORIGIN}" };
	const char *start = "";

	if (!length)
		return memory_copy("", 0);
	for (size_t index = 0; index < COUNT_OF(tokens) && !*start; index++) {
		if (strncmp(entry, tokens[index], strlen(tokens[index])) != 0)
			continue;
		start = origin;
		entry += strlen(tokens[index]);
		length -= strlen(tokens[index]);
	}
	return memory_format("%s%.*s/", start, (int)length_without_slashes(entry, length), entry);
}

/* Returns an array of the list's folders, each only once. */
static size_t *split(struct replay *replay, const char *list, const char *separators,
		     const struct sought_module *owner)
{
	char *origin = path_folder(owner->path);
	size_t *folders = NULL;

	replay->lists++;
	for (const char *entry = list && *list ? list : NULL; entry;) {
		const size_t length = strcspn(entry, separators);
		char *name = expand(entry, length, origin);
		struct folder *folder;

		if (shgeti(replay->folders, name) < 0)
			shputs(replay->folders,
			       ((struct folder){ name, .existing = existing_in(replay, name) }));
		folder = shgetp(replay->folders, name);
		if (folder->list != replay->lists)
			arrput(folders, (size_t)(folder - replay->folders));
		folder->list = replay->lists;
		free(name);
		entry = entry[length] ? entry + length + 1 : NULL;
	}
	free(origin);
	return folders;
}

static bool is_found_in(const char *name, const char *folder, const char *subfolder)
{
	const size_t length = strlen(folder);

	return (size_t)(base_name(name) - name) == length + strlen(subfolder) &&
	       !strncmp(name, folder, length) &&
	       !strncmp(name + length, subfolder, strlen(subfolder));
}

/* Whether the module is found in one of them. */
static bool try_folders(struct replay *replay, const size_t *folders, struct sought_module *module)
{
	array_each(number, folders) {
		struct folder *folder = &replay->folders[*number];

		for (size_t index = 0; index < arrlenu(replay->subfolders); index++) {
			const uint64_t bit = UINT64_C(1) << index;

			if (folder->tried & ~folder->existing & bit)
				continue;
			folder->tried |= bit;
			if (is_found_in(module->name, folder->key, replay->subfolders[index])) {
				folder->existing |= bit;
				return true;
			}
			module->tries++;
			module->library_path_tries += folders == replay->library_path;
		}
	}
	return false;
}

/* Its cache comes next, and leads straight to the file. */
static void seek(struct replay *replay, const struct seeker *seeker, struct sought_module *module)
{
	for (const struct seeker *each = seeker; each && !seeker->runpath; each = each->needed_by)
		if (try_folders(replay, each->rpath, module))
			return;
	if (!try_folders(replay, replay->library_path, module))
		try_folders(replay, seeker->runpath, module);
}

void library_search_replay(struct sought_module **modules, const char *library_path,
			   char **subfolders)
{
	struct replay replay = { .subfolders = subfolders };
	struct seeker *seekers = memory_zeroed(arrlenu(modules), sizeof(*seekers));
	struct {
		const char *key;
		size_t value;
	} *by_name = NULL;

	sh_new_strdup(replay.folders);
	replay.library_path = split(&replay, library_path, ":;", modules[0]);
	for (size_t index = arrlenu(modules); index--;)
		shput(by_name, base_name(modules[index]->name), index);
	for (size_t index = 0; index < arrlenu(modules); index++) {
		const struct sought_module *module = modules[index];
		struct seeker *seeker = &seekers[index];

		seeker->runpath = split(&replay, module->runpath, ":", module);
		seeker->rpath = module->runpath ? NULL : split(&replay, module->rpath, ":", module);
		array_each(name, module->needed) {
			const size_t needed = shget(by_name, *name);

			if (needed <= index || seekers[needed].needed_by || is_glibc_loader(*name))
				continue;
			seekers[needed].needed_by = seeker;
			seek(&replay, seeker, modules[needed]);
		}
	}
	for (size_t index = 0; index < arrlenu(modules); index++) {
		arrfree(seekers[index].rpath);
		arrfree(seekers[index].runpath);
	}
	free(seekers);
	shfree(by_name);
	shfree(replay.folders);
	arrfree(replay.library_path);
}
