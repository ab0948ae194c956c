#include "collector/record/head_start.h"

#include "collector/cold/program_search.h"
#include "collector/modules/module_lists.h"
#include "collector/modules/own_system_code.h"
#include "formats/base/containers.h"

#include <fcntl.h>
#include <sys/param.h>

enum {
	/* Looking into each of a million would hold up the first, and seldom find anything new. */
	SEARCHED_COMMANDS = 1000,
};

struct head_start {
	struct cache cache;
	const struct cold_arming *arming;
	struct bulk_module *modules;		    /* an array */
	struct known_path *programs, *module_paths; /* two sets */
};

static bool is_new(struct known_path **set, const char *path)
{
	if (!*set)
		sh_new_strdup(*set);
	if (shgeti(*set, path) >= 0)
		return false;
	shputs(*set, (struct known_path){ (char *)path });
	return true;
}

static void add_modules(struct head_start *head_start, const char *program, uint64_t key)
{
	struct program_files files = { 0 };
	const char **paths = NULL;
	bool is_listable = head_start->arming->is_on;

	program_files_add_program(&files, program);
	array_each(file, files.list) {
		const uint32_t contents = cold_arming_contents(head_start->arming, file);

		if (!contents)
			continue;
		arrput(paths, file->path);
		is_listable &= contents == COPY_FIRST_CALLS;
		if (!is_new(&head_start->module_paths, file->path))
			continue;
		bulk_modules_add(&head_start->modules, file->path, file->size);
		arrlast(head_start->modules).contents = contents;
	}
	if (is_listable)
		module_list_store(&head_start->cache, key, paths);
	arrfree(paths);
	program_files_free(&files);
}

static void on_program(void *context, const char *path)
{
	struct head_start *head_start = context;
	const struct cold_arming *arming = head_start->arming;
	struct file_identity identity;
	struct stat file;
	uint64_t key;

	if (!is_new(&head_start->programs, path) || stat(path, &file))
		return;
	identity = file_identity_of(&file);
	key = module_list_key(&identity, arming->module_patterns);
	/* A list tells only of the copies for first calls. */
	if ((arming->shows_system_calls &&
	     (unprobed_needs_injection(unprobed_reason_of_file(AT_FDCWD, path), NULL) ||
	      file_is_go(path))) ||
	    (arming->is_on && !module_list_is_prepared(&head_start->cache, key)))
		add_modules(head_start, path, key);
}

static void add_system_code(void *context, const char *path, const struct module_request *request)
{
	struct head_start *head_start = context;

	(void)request;
	bulk_modules_add(&head_start->modules, path, 0);
	arrlast(head_start->modules).contents = COPY_SYSTEM_CALLS;
}

int head_start_run(const struct batch_command *commands, const struct cold_arming *arming,
		   struct event_loop *loop, bulk_progress_handler *goes_on, void *context)
{
	struct head_start head_start = { .arming = arming };
	struct error reported_by_the_run;
	int result = 0;

	if (cache_open(&head_start.cache, &reported_by_the_run))
		return 0;
	for (size_t index = 0; index < MIN(arrlenu(commands), SEARCHED_COMMANDS); index++)
		program_search_line(commands[index].path, commands[index].arguments, on_program,
				    &head_start);
	if (arming->shows_system_calls)
		own_system_code_visit(add_system_code, &head_start);
	if (head_start.modules)
		result =
			bulk_prepare(head_start.modules, &head_start.cache, loop, goes_on, context);
	bulk_modules_free(head_start.modules);
	shfree(head_start.programs);
	shfree(head_start.module_paths);
	cache_close(&head_start.cache);
	return result;
}
