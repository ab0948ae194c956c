#include "collector/record/dlopen_watch.h"

#include "shm/os/base_name.h"

#include <xxhash.h>

enum {
	/* A load whose end was lost must not gather calls for good. */
	MAX_CALLS = 8192
};

static uint64_t hash_of(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}

static struct search_trail *trail_of(struct dlopen_watch *watch, uint32_t thread)
{
	struct search_trail *trail = &watch->trails[thread % SEARCH_TRAILS];

	if (trail->thread != thread)
		*trail = (struct search_trail){ .thread = thread };
	return trail;
}

static void take_try(struct search_trail *trail, const struct seen_call *call,
		     const char *library_path)
{
	const char *name = base_name(call->path);
	const uint64_t hash = hash_of(name);

	if (trail->name_hash != hash)
		trail->search = (struct opened_file){ .sought_ns = call->start_ns };
	trail->name_hash = hash;
	trail->search.tries++;
	trail->search.library_path_tries += library_path && name > call->path + 1 &&
					    strstr(name, ".so") &&
					    memmem(library_path, strlen(library_path), call->path,
						   (size_t)(name - 1 - call->path));
}

/* Another file, such as the loader's cache, may be opened in the middle of a search. */
static void take_open(struct search_trail *trail, const struct seen_call *call)
{
	trail->latest = (struct opened_file){ .sought_ns = call->start_ns };
	if (trail->name_hash && trail->name_hash == hash_of(base_name(call->path))) {
		trail->latest = trail->search;
		trail->name_hash = 0;
	}
	trail->latest.path_hash = hash_of(call->path);
	trail->latest.opened_ns = call->end_ns;
}

void dlopen_watch_see(struct dlopen_watch *watch, const struct seen_call *call,
		      const char *library_path)
{
	struct search_trail *trail = trail_of(watch, call->thread);
	const bool is_loading = call->thread && call->thread == watch->load.thread &&
				arrlen(watch->opened) + arrlen(watch->protections) < MAX_CALLS;

	switch (call->kind) {
	case SEEN_FAILED_OPEN:
		take_try(trail, call, library_path);
		break;
	case SEEN_OPEN:
		take_open(trail, call);
		if (is_loading)
			arrput(watch->opened, trail->latest);
		break;
	case SEEN_CLOSE:
		trail->latest.closed_ns = call->end_ns;
		if (is_loading && !arrlast(watch->opened).closed_ns)
			arrlast(watch->opened).closed_ns = call->end_ns;
		break;
	case SEEN_PROTECTION:
		if (is_loading)
			arrput(watch->protections,
			       ((struct mapping_change){ call->end_ns, call->address, call->size,
							 false }));
		break;
	}
}

void dlopen_watch_expect(struct dlopen_watch *watch, uint32_t thread, bool binds_now)
{
	*trail_of(watch, thread) = (struct search_trail){ thread, .binds_now = binds_now };
}

void dlopen_watch_begin(struct dlopen_watch *watch, uint32_t thread, uint64_t time_ns)
{
	dlopen_watch_free(watch);
	watch->load = (struct load){ .thread = thread, .start_ns = time_ns };
	if (thread)
		arrput(watch->opened, trail_of(watch, thread)->latest);
}

static void time_by_opening(struct dlopen_watch *watch, struct loaded_module *module)
{
	const uint64_t hash = hash_of(module->sought.name);

	array_each(file, watch->opened) {
		if (file->path_hash != hash)
			continue;
		if (module == watch->load.modules)
			watch->load.start_ns = file->sought_ns;
		module->found_ns = file->opened_ns;
		module->mapped_ns = file->closed_ns;
		module->sought.tries = file->tries;
		module->sought.library_path_tries = file->library_path_tries;
		return;
	}
}

void dlopen_watch_end(struct dlopen_watch *watch, uint64_t time_ns, struct stream_writer *stream)
{
	struct search_trail *trail = trail_of(watch, watch->load.thread);

	array_each(module, watch->load.modules) {
		time_by_opening(watch, module);
		module->facts.lookups += trail->binds_now ? module->facts.lazy_lookups : 0;
	}
	array_each(call, watch->protections)
		load_time_by_protection(&watch->load, call);
	watch->load.end_ns = time_ns;
	load_put_stages(&watch->load, stream);
	trail->binds_now = false;
	dlopen_watch_free(watch);
}

void dlopen_watch_free(struct dlopen_watch *watch)
{
	load_free(&watch->load);
	arrfree(watch->opened);
	arrfree(watch->protections);
}
