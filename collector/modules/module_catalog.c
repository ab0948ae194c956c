#include "collector/modules/module_catalog.h"

#include "collector/analysis/module_match.h"
#include "collector/modules/catalog_state.h"
#include "collector/modules/own_system_code.h"
#include "collector/prepared/own_recorder.h"
#include "collector/reasons/reasons.h"
#include "formats/base/clock.h"
#include "formats/base/paths.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* The most code that crti.o and the like add to a library that has none of its own. */
#define START_FILES_SIZE 320

/* An answer ahead has no asker. */
static void send_reply(const struct module_catalog *catalog, void *asker, const struct reply *reply,
		       int copy_fd)
{
	if (asker)
		catalog->on_reply(asker, reply, copy_fd);
}

/* Before the reply is sent, so that whatever the asker starts next finds it. */
static void publish(const struct module_catalog *catalog, const struct waiter *waiter,
		    const struct reply *reply, const struct cache_name *entry, int copy_fd)
{
	struct answer answer = { .key = waiter->key, .reply = *reply };
	struct stat copy;

	if (!catalog->answers.config || !waiter->has_key || waiter->is_compiled)
		return;
	if (copy_fd >= 0) {
		if (fstat(copy_fd, &copy))
			return;
		answer.copy = answer_stamp(&copy);
		answer.cache_fd = (uint32_t)catalog->cache.fd;
		snprintf(answer.copy_name, sizeof(answer.copy_name), "%s", entry->text);
	}
	answer_publish(&catalog->answers, &answer);
}

static void reply_with(const struct module_catalog *catalog, struct waiter waiter,
		       const struct module *module, int copy_fd, bool was_prepared)
{
	const bool is_served = module->has_functions && module->is_armed != waiter.is_compiled;
	const struct reply reply = { .ticket = waiter.ticket,
				     .status = is_served ? ARM_DONE : ARM_DECLINED,
				     .module = module->number,
				     .first_function = module->first_function,
				     .was_prepared = was_prepared,
				     .layout = module->prepared.summary.layout };

	copy_fd = is_served && module->is_armed ? copy_fd : -1;
	if (!module->has_lost_entry)
		publish(catalog, &waiter, &reply, &module->entry, copy_fd);
	send_reply(catalog, waiter.asker, &reply, copy_fd);
}

static struct coverage coverage_of(const struct prepared *prepared)
{
	const struct prepared_summary *summary = &prepared->summary;
	struct coverage coverage = { summary->coverage_flags, summary->code_bytes,
				     summary->covered_bytes, NULL };

	for (uint32_t index = 0; index < summary->skipped_name_count; index++)
		arrput(coverage.skipped_names, prepared->skipped_names[index]);
	return coverage;
}

/* Writes the module to the trace, and numbers its functions unless a `reason` forbids. */
static void settle_for_first_calls(struct module_catalog *catalog, struct module *module,
				   const struct reason *reason)
{
	const struct prepared_summary *summary = &module->prepared.summary;
	struct native_writer *writer = catalog->writer;
	struct trace_module record = { .code_hash = summary->code_hash,
				       .code_size = summary->code_size,
				       .coverage = coverage_of(&module->prepared) };

	reason = reason ?: reason_of_unarmable(summary->unarmable_reason);
	if (!reason && summary->layout.function_count > UINT32_MAX - catalog->function_count)
		reason = reason_of_collector(REASON_TOO_MANY_FUNCTIONS);
	module->has_functions = !reason;
	if (!reason && !summary->has_compiled_probes) {
		module->is_armed = true;
		record.armed = summary->layout.function_count;
		module->first_function = catalog->function_count;
		catalog->function_count += record.armed;
		arrput(catalog->armed, module);
		hmputs(catalog->copies, (__typeof__(*catalog->copies)){ module->prepared.inode });
	}
	record.path = native_intern_string(writer, module->path);
	record.alias = native_intern_string(writer, module->alias);
	record.build_id = native_intern_string(
		writer, *summary->debug.build_id ? summary->debug.build_id : NULL);
	for (int skip = 0; skip < SKIP_REASON_COUNT; skip++)
		if (summary->skipped[skip])
			trace_tally_add(&record.skipped,
					native_intern_string(writer, skip_reason_code(skip)),
					summary->skipped[skip]);
	module->load.module = native_write_module(writer, &record);
	/* A library of pure data has nothing to arm, and is not worth a warning. */
	if (summary->unarmable_reason != UNARMABLE_NOTHING_TO_ARM ||
	    summary->code_size > START_FILES_SIZE)
		module->load.untraced_reason = native_intern_reason(writer, reason);
	if (coverage_is_low(&record.coverage))
		arrput(catalog->poorly_covered,
		       ((struct covered_module){ module->path, summary->code_bytes,
						 summary->covered_bytes }));
	arrfree(record.skipped);
	arrfree(record.coverage.skipped_names);
}

static void settle(struct module_catalog *catalog, struct module *module,
		   const struct reason *reason)
{
	if (module->is_for_first_calls) {
		settle_for_first_calls(catalog, module, reason);
	} else if (!reason && !module->prepared.summary.unarmable_reason) {
		module->has_functions = module->is_armed = true;
		hmputs(catalog->copies, (__typeof__(*catalog->copies)){ module->prepared.inode });
	}
}

/* Of an entry that has just been built. Returns its open file or a negative errno. */
static int load_entry(const struct module_catalog *catalog, struct module *module)
{
	const int fd = cache_open_entry(&catalog->cache, &module->entry);
	const int result = fd < 0 ? fd : prepared_open(&module->prepared, fd);

	if (!result)
		return fd;
	sys_close(fd);
	module->prepared = (struct prepared){ 0 };
	return result;
}

static void on_prepared(void *context, void *job_context, int result)
{
	struct module_catalog *catalog = context;
	struct module *module = job_context;
	const int fd = result ?: load_entry(catalog, module);
	struct reason unwritable = *reason_of_collector(REASON_CACHE_UNWRITABLE);
	const struct reason *reason = NULL;
	char *words = NULL;

	if (fd == -ESTALE || fd == -ECANCELED) {
		reason = reason_of_collector(REASON_PREPARATION_FAILED);
	} else if (fd == -ELIBACC) {
		reason = reason_of_collector(REASON_PREPARER_MISSING);
	} else if (fd < 0) {
		words = memory_format("%s in %s: %s", unwritable.words, catalog->cache.path,
				      strerror(-fd));
		unwritable.words = words;
		reason = &unwritable;
	}
	module->prepared_ns = monotonic_ns();
	module->has_lost_entry = fd == -ENOENT;
	settle(catalog, module, reason);
	array_each(waiter, module->waiters)
		reply_with(catalog, *waiter, module, fd, true);
	arrfree(module->waiters);
	sys_close(fd);
	free(words);
}

struct module_catalog *module_catalog_new(struct event_loop *loop, struct native_writer *writer,
					  const char **patterns, module_reply_handler *on_reply)
{
	struct module_catalog *catalog = memory_zeroed(1, sizeof(*catalog));

	catalog->writer = writer;
	catalog->patterns = patterns;
	catalog->matched = memory_zeroed(arrlenu(patterns), sizeof(bool));
	catalog->on_reply = on_reply;
	catalog->cache.fd = -1;
	catalog->preparer = preparer_new(loop, &catalog->cache, on_prepared, catalog);
	return catalog;
}

void module_catalog_serve(struct module_catalog *catalog, bool first_calls, bool system_calls)
{
	catalog->skips_first_calls = !first_calls;
	catalog->serves_system_calls = system_calls;
}

void module_catalog_publish_in(struct module_catalog *catalog, struct answer_table answers)
{
	catalog->answers = answers;
}

void module_catalog_free(struct module_catalog *catalog)
{
	if (!catalog)
		return;
	preparer_free(catalog->preparer);
	array_each(entry, catalog->modules) {
		struct module *module = *entry;

		prepared_close(&module->prepared);
		arrfree(module->waiters);
		sparse_numbers_free(&module->traced_as);
		hmfree(module->unnamed);
		free(module->path);
		free(module->alias);
		free(module);
	}
	arrfree(catalog->modules);
	arrfree(catalog->armed);
	arrfree(catalog->waits);
	hmfree(catalog->copies);
	arrfree(catalog->poorly_covered);
	hmfree(catalog->by_file);
	hmfree(catalog->own_recorders);
	cache_close(&catalog->cache);
	free(catalog->matched);
	free(catalog);
}

static XXH128_hash_t key_of(const char *path, const struct file_identity *identity)
{
	return XXH3_128bits_withSeed(path, strlen(path), XXH3_64bits(identity, sizeof(*identity)));
}

static struct module *add_module(struct module_catalog *catalog, const char *path, const char *name,
				 const struct file_identity *identity)
{
	struct module *module = memory_zeroed(1, sizeof(*module));

	module->number = (uint32_t)arrlenu(catalog->modules);
	module->path = memory_copy(path, strlen(path));
	if (*name && strcmp(name, base_name(path)) != 0)
		module->alias = memory_copy(name, strlen(name));
	module->entry = cache_name_of(identity);
	module->is_for_first_calls = identity->contents & COPY_FIRST_CALLS;
	arrput(catalog->modules, module);
	module->earlier = hmget(catalog->by_file, key_of(path, identity));
	hmput(catalog->by_file, key_of(path, identity), module);
	return module;
}

/* A module that is in the trace by its path alone. */
static struct module *find_unknown(struct module_catalog *catalog, const char *path,
				   const struct reason *reason)
{
	/* No file has this identity. Each reason gets an entry of its own. */
	const struct file_identity none = { .size = XXH3_64bits(reason->code, strlen(reason->code)),
					    .contents = COPY_FIRST_CALLS };
	struct module *module = hmget(catalog->by_file, key_of(path, &none));

	if (!module) {
		module = add_module(catalog, path, "", &none);
		settle(catalog, module, reason);
	}
	return module;
}

uint32_t module_catalog_add_unknown(struct module_catalog *catalog, const char *path,
				    const struct reason *reason)
{
	return find_unknown(catalog, path, reason)->number;
}

static bool is_selected(struct module_catalog *catalog, const char *path,
			const struct module_request *request)
{
	bool selected = false;

	if (catalog->skips_first_calls)
		return false;
	if (!catalog->patterns)
		return !request->is_libc && !request->is_loader;
	for (size_t index = 0; index < arrlenu(catalog->patterns); index++)
		if (module_matches(catalog->patterns[index], path, request->name))
			selected = catalog->matched[index] = true;
	return selected;
}

/* Returns enum copy_content. The C library's copy has either its functions or its system calls. */
static uint32_t choose_contents(struct module_catalog *catalog, const char *path,
				const struct module_request *request)
{
	const uint32_t first_calls = is_selected(catalog, path, request) ? COPY_FIRST_CALLS : 0;
	const bool shows_system_calls = request->has_own_calls ||
					(!first_calls && (request->is_libc || request->is_loader));

	return first_calls |
	       (catalog->serves_system_calls && shows_system_calls ? COPY_SYSTEM_CALLS : 0);
}

/* Mapping one build's code over another's data would wreck the process. */
static enum arm_status check_process(struct process_view *view,
				     const struct module_request *request, int fd,
				     const struct stat *file, uint64_t *mapped_inode)
{
	process_view_open(view);
	if (!process_view_inode(view, request->mapped_at, mapped_inode))
		return ARM_UNVERIFIED;
	if (*mapped_inode != file->st_ino && !file_maps_as_inode(fd, *mapped_inode))
		return ARM_REPLACED;
	/* The copy would erase a debugger's breakpoints. */
	return view->is_traced && !request->is_compiled ? ARM_DEBUGGED : ARM_DONE;
}

static bool has_cache(struct module_catalog *catalog)
{
	if (!catalog->cache_tried)
		cache_open(&catalog->cache, &catalog->notice);
	catalog->cache_tried = true;
	return catalog->cache.fd >= 0;
}

/* The entry of an armed module, unless the cache has lost or rebuilt it since it was loaded. */
static int reopen_entry(const struct module_catalog *catalog, const struct module *module)
{
	const int fd = cache_open_entry(&catalog->cache, &module->entry);
	struct stat file;

	if (fd < 0 || (!fstat(fd, &file) && file.st_ino == module->prepared.inode))
		return fd;
	close(fd);
	return -ESTALE;
}

static void add_waiter(struct module_catalog *catalog, struct module *module, struct waiter waiter)
{
	arrput(module->waiters, waiter);
	arrput(catalog->waits,
	       ((struct module_wait){ waiter.pid, module->number, monotonic_ns() }));
}

/* Returns whether it took over the file's descriptor. */
static bool serve(struct module_catalog *catalog, struct waiter waiter, const char *name,
		  const struct module_file *file)
{
	struct module *module = hmget(catalog->by_file, key_of(file->path, &file->identity));
	int copy_fd = -1;

	if (module && module->waiters) {
		add_waiter(catalog, module, waiter);
		return false;
	}
	if (!module || module->has_lost_entry ||
	    (module->is_armed && (copy_fd = reopen_entry(catalog, module)) < 0)) {
		module = add_module(catalog, file->path, name, &file->identity);
		copy_fd = copy_load(&catalog->cache, file, &module->prepared);
		if (copy_fd < 0) {
			add_waiter(catalog, module, waiter);
			preparer_add(
				catalog->preparer,
				&(struct module_file){ file->fd, module->path, file->identity },
				module);
			return true;
		}
		settle(catalog, module, NULL);
	}
	reply_with(catalog, waiter, module, copy_fd, false);
	sys_close(copy_fd);
	return false;
}

static const struct reason *find_untraced_reason(struct module_catalog *catalog,
						 struct process_view *view,
						 const struct module_request *request, int fd,
						 const struct stat *file, uint64_t *mapped_inode)
{
	if (!has_cache(catalog))
		return reason_of_collector(REASON_NO_CACHE);
	return reason_of_arm_status(check_process(view, request, fd, file, mapped_inode));
}

void module_catalog_request(struct module_catalog *catalog, struct process_view *view,
			    const struct module_request *request, int fd, void *asker)
{
	struct waiter waiter = { .asker = asker,
				 .pid = view->pid,
				 .ticket = request->ticket,
				 .is_compiled = request->is_compiled };
	struct reply reply = { .ticket = request->ticket,
			       .status = ARM_NO_ANSWER,
			       .module = NO_MODULE };
	char path[PATH_MAX];
	const struct reason *reason = NULL;
	struct file_identity identity;
	bool is_refused_loader;
	uint64_t mapped_inode;
	struct stat file;

	if (fd < 0 || fstat(fd, &file)) {
		send_reply(catalog, asker, &reply, -1);
		sys_close(fd);
		return;
	}
	path_last_name(fd, &file, path);
	identity = file_identity_of(&file);
	identity.contents = choose_contents(catalog, path, request);
	reply.ignored = !identity.contents && !request->has_own_calls;
	is_refused_loader = request->is_loader && identity.contents & COPY_FIRST_CALLS;
	mapped_inode = file.st_ino;
	if (is_refused_loader)
		reason = reason_of_collector(REASON_LOADER);
	else if (!reply.ignored)
		reason = find_untraced_reason(catalog, view, request, fd, &file, &mapped_inode);
	/* The other reasons are the process's, not the module's. */
	waiter.has_key = !reason || is_refused_loader;
	waiter.key = answer_key_of(&file, path, mapped_inode, request);
	reply.ignored |= reason && !(identity.contents & COPY_FIRST_CALLS);
	if (reply.ignored) {
		publish(catalog, &waiter, &reply, NULL, -1);
		send_reply(catalog, asker, &reply, -1);
	} else if (reason) {
		reply_with(catalog, waiter, find_unknown(catalog, path, reason), -1, false);
	} else if (serve(catalog, waiter, request->name,
			 &(struct module_file){ fd, path, identity })) {
		return;
	}
	close(fd);
}

bool module_catalog_has_own_recorder(struct module_catalog *catalog, int fd)
{
	struct stat file = { 0 };
	struct file_identity identity;

	fstat(fd, &file);
	identity = file_identity_of(&file);
	if (hmgeti(catalog->own_recorders, identity) < 0)
		hmput(catalog->own_recorders, identity,
		      has_cache(catalog) ? copy_has_own_recorder(&catalog->cache, fd)
					 : has_own_recorder(fd));
	return hmget(catalog->own_recorders, identity);
}

static void ask_about_own(void *catalog, const char *path, const struct module_request *request)
{
	struct process_view view = { .pid = getpid() };

	module_catalog_request(catalog, &view, request, open(path, O_RDONLY | O_CLOEXEC), NULL);
	process_view_close(&view);
}

void module_catalog_answer_ahead(struct module_catalog *catalog)
{
	/* A pattern could pick one for its first calls, and a module that never ran would be
	 * listed. */
	if (catalog->serves_system_calls && catalog->answers.config && !catalog->patterns)
		own_system_code_visit(ask_about_own, catalog);
}

bool module_catalog_describe(const struct module_catalog *catalog, uint32_t number,
			     struct trace_load *load)
{
	if (number >= arrlenu(catalog->modules) || catalog->modules[number]->waiters)
		return false;
	*load = catalog->modules[number]->load;
	return true;
}

bool module_catalog_is_for_system_calls(const struct module_catalog *catalog, uint32_t number)
{
	return number < arrlenu(catalog->modules) && !catalog->modules[number]->is_for_first_calls;
}

bool module_catalog_end_waits(struct module_catalog *catalog, int pid, uint64_t end_ns,
			      struct module_wait *unanswered)
{
	bool is_found = false;
	size_t kept = 0;

	array_each(wait, catalog->waits) {
		const struct module *module = catalog->modules[wait->module];

		if (wait->pid != pid || wait->since_ns > end_ns) {
			catalog->waits[kept++] = *wait;
		} else if (!is_found && (module->waiters || module->prepared_ns > end_ns)) {
			*unanswered = *wait;
			is_found = true;
		}
	}
	if (catalog->waits)
		arrsetlen(catalog->waits, kept);
	return is_found;
}

const char *module_catalog_path(const struct module_catalog *catalog, uint32_t number)
{
	return catalog->modules[number]->path;
}

bool module_catalog_has_own_calls(const struct module_catalog *catalog, const char *path)
{
	array_each(module, catalog->modules)
		if ((*module)->prepared.summary.layout.flags & ARMED_HAS_OWN_CALLS && path &&
		    !strcmp((*module)->path, path))
			return true;
	return false;
}

bool module_catalog_is_copy(const struct module_catalog *catalog, uint64_t inode)
{
	__auto_type copies = catalog->copies;

	/* A search would allocate an empty map. */
	return copies && hmgeti(copies, inode) >= 0;
}

struct preparation_progress module_catalog_progress(const struct module_catalog *catalog)
{
	return preparer_progress(catalog->preparer);
}

const char *module_catalog_notice(const struct module_catalog *catalog)
{
	return *catalog->notice.message ? catalog->notice.message : NULL;
}

const struct covered_module *module_catalog_poorly_covered(const struct module_catalog *catalog)
{
	return catalog->poorly_covered;
}

const char *module_catalog_unmatched(const struct module_catalog *catalog)
{
	for (size_t index = 0; index < arrlenu(catalog->patterns); index++)
		if (!catalog->matched[index])
			return catalog->patterns[index];
	return NULL;
}
