#include "collector/cold/cold_start.h"

#include "collector/cold/data_files.h"
#include "collector/modules/copies.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "formats/prefetch/list.h"

#include <link.h>
#include <string.h>
#include <unistd.h>

static int is_same_file(struct dl_phdr_info *module, size_t size, void *context)
{
	const struct stat *wanted = context;
	struct stat file;

	(void)size;
	return !stat(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", &file) &&
	       file.st_dev == wanted->st_dev && file.st_ino == wanted->st_ino;
}

/* The C library and the loader. Evicting their idle pages would only slow every other program. */
static bool is_shared_with_onset(const char *path)
{
	struct stat file;

	return !stat(path, &file) && dl_iterate_phdr(is_same_file, &file);
}

uint32_t cold_arming_contents(const struct cold_arming *arming, const struct program_file *file)
{
	return (arming->is_on && program_file_gets_armed(file, arming->module_patterns)
			? COPY_FIRST_CALLS
			: 0) |
	       (arming->shows_system_calls && program_file_has_own_calls(file) ? COPY_SYSTEM_CALLS
									       : 0);
}

/* An array with a path or NULL for each file. */
static char **find_armed_copies(const struct cold_start *cold)
{
	struct cache cache = { .fd = -1 };
	struct error reported_by_the_run;
	char **copies = NULL;

	if (cold->arming.is_on)
		cache_open(&cache, &reported_by_the_run);
	array_each(file, cold->files.list) {
		const bool has_copy = cache.fd >= 0 &&
				      program_file_gets_armed(file, cold->arming.module_patterns) &&
				      !is_shared_with_onset(file->path);
		/* Preparing reads the whole file, so left to the run, it would warm the run. */
		char *copy = has_copy ? copy_ensure(&cache, file->path,
						    cold_arming_contents(&cold->arming, file))
				      : NULL;

		arrput(copies, copy);
	}
	cache_close(&cache);
	return copies;
}

static enum warmth evict_file(struct program_file *file, const char *copy)
{
	enum warmth own, of_copy;

	if (is_shared_with_onset(file->path))
		return WARMTH_SHARED_WITH_ONSET;
	own = page_cache_evict(file->path, UINT64_MAX);
	/* A command may delete its data. That file is then neither cold nor warm. */
	if (own == WARMTH_UNREADABLE && file->role == ROLE_DATA) {
		file->size = 0;
		return WARMTH_NONE;
	}
	/* Only the copy's code is checked. The names after it stay mapped in the collector. */
	of_copy = copy ? page_cache_evict(copy, file->size) : WARMTH_NONE;
	return own ?: of_copy ? WARMTH_OF_COPY : WARMTH_NONE;
}

void cold_start_evict(struct cold_start *cold)
{
	/* Prepare all before evicting any, since preparing loads libraries that the command may use
	 * too. */
	char **copies = find_armed_copies(cold);

	array_clear(cold->warmth);
	array_each(file, cold->files.list)
		file->was_data = false;
	for (size_t index = 0; index < arrlenu(copies); index++) {
		const enum warmth warmth = evict_file(&cold->files.list[index], copies[index]);

		arrput(cold->warmth, warmth);
		cold->has_evicted_copies |= copies[index] != NULL;
		free(copies[index]);
	}
	arrfree(copies);
	cold->evicted_ns = clock_ns(CLOCK_REALTIME_COARSE);
}

static void remember(struct known_path **paths, const char *path)
{
	if (!*paths)
		sh_new_strdup(*paths);
	if (shgeti(*paths, path) < 0)
		shputs(*paths, (struct known_path){ (char *)path });
}

void cold_start_learn(void *context, const char *path, bool is_program)
{
	struct cold_start *cold = context;

	if (!is_program) {
		program_files_add(&cold->files, path);
		return;
	}
	/* Listing its libraries takes a process, which would disturb the run. */
	remember(&cold->used_programs, path);
}

void cold_start_learn_data(void *cold, const char *path)
{
	remember(&((struct cold_start *)cold)->opened_paths, path);
}

void cold_start_settle(struct cold_start *cold)
{
	for (size_t index = 0; index < shlenu(cold->used_programs); index++)
		program_files_add_program(&cold->files, cold->used_programs[index].key);
	shfree(cold->used_programs);
	for (size_t index = 0; index < shlenu(cold->opened_paths); index++)
		data_files_add_opened(&cold->files, cold->opened_paths[index].key,
				      cold->evicted_ns);
	shfree(cold->opened_paths);
	/* What was evicted as data has run from an armed copy that was not. */
	for (size_t index = 0; cold->arming.is_on && index < arrlenu(cold->warmth); index++) {
		const struct program_file *file = &cold->files.list[index];

		if (file->was_data && program_file_gets_armed(file, cold->arming.module_patterns))
			cold->warmth[index] = cold->warmth[index] ?: WARMTH_UNFORESEEN;
	}
	for (size_t index = arrlenu(cold->warmth); index < arrlenu(cold->files.list); index++) {
		const bool is_shared = is_shared_with_onset(cold->files.list[index].path);

		arrput(cold->warmth, is_shared ? WARMTH_SHARED_WITH_ONSET : WARMTH_UNFORESEEN);
	}
}

/* It only starts a command that is known. */
static bool is_prefetch_launcher(const struct program_file *file)
{
	return !strcmp(file->alias, PREFETCH_LAUNCHER);
}

enum coldness cold_start_judge(const struct cold_start *cold)
{
	struct {
		uint64_t files[ROLE_COUNT], bytes;
	} evicted = { 0 }, warm = { 0 };
	enum file_role role;

	for (size_t index = 0; index < arrlenu(cold->warmth); index++) {
		const struct program_file *file = &cold->files.list[index];
		__auto_type side = cold->warmth[index] ? &warm : &evicted;

		if (cold->warmth[index] == WARMTH_SHARED_WITH_ONSET || is_prefetch_launcher(file))
			continue;
		side->files[file->role]++;
		side->bytes += file->role == ROLE_SHELL ? 0 : file->size;
	}
	/* A shell counts only where it is all that runs. */
	role = evicted.files[ROLE_PROGRAM] || warm.files[ROLE_PROGRAM] ? ROLE_PROGRAM : ROLE_SHELL;
	if (!evicted.files[role])
		return RUN_WARM;
	return warm.files[role] || warm.bytes > evicted.bytes ? RUN_PARTLY_COLD : RUN_COLD;
}

void cold_start_free(struct cold_start *cold)
{
	program_files_free(&cold->files);
	arrfree(cold->warmth);
	shfree(cold->used_programs);
	shfree(cold->opened_paths);
}

static void add_warm_file(struct cold_tally *tally, const char *path, enum warmth warmth)
{
	if (shgeti(tally->warm_paths, path) >= 0)
		return;
	arrput(tally->warm_files, ((struct warm_file){ memory_copy(path, strlen(path)), warmth }));
	shputs(tally->warm_paths, (struct known_path){ arrlast(tally->warm_files).path });
}

void cold_tally_add(struct cold_tally *tally, const struct cold_start *cold, enum coldness verdict)
{
	tally->runs[verdict]++;
	tally->lacks_data |= cold->lacks_data;
	tally->has_armed_copies |= cold->has_evicted_copies;
	array_each(file, cold->files.list)
		if (file->unprobed_reason && !cold->sees_all_files && !is_prefetch_launcher(file) &&
		    !(program_file_is_probed(file) &&
		      (cold->arming.is_on || cold->arming.shows_system_calls)))
			tally->blind_spot = file->unprobed_reason;
	for (size_t index = 0; index < arrlenu(cold->warmth); index++)
		if (cold->warmth[index])
			add_warm_file(tally, cold->files.list[index].path, cold->warmth[index]);
}

void cold_tally_free(struct cold_tally *tally)
{
	array_each(file, tally->warm_files)
		free(file->path);
	arrfree(tally->warm_files);
	shfree(tally->warm_paths);
}
