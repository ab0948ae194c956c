#include "probe/preload/modules.h"

#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/arch.h"
#include "probe/preload/constructors.h"
#include "probe/preload/entry.h"
#include "probe/preload/go.h"
#include "probe/preload/hooks.h"
#include "probe/preload/loading.h"
#include "probe/preload/own_code.h"
#include "probe/preload/restoring.h"
#include "probe/preload/sparse.h"

#include <string.h>

enum {
	MAX_MODULES = 8192,
};

struct module {
	const struct link_map *map;
	bool is_new; /* otherwise it may be running, and is never armed later */
	bool still_loaded;
	uint64_t last_segment; /* 0 unless it is from modules_add_library */
	struct armed_module armed;
};

/* Changed only under the loader's lock. An entry never moves. */
SPARSE struct module modules[MAX_MODULES];
static _Atomic uint32_t module_count;
static struct program_facts program;

/*
 * The threads in modules_visit. While there is one, an unloaded module's stubs stay mapped for
 * good. Sequentially consistent: a visitor counts itself and then reads the module's table, and
 * unloading clears the table and then reads the count.
 */
static _Atomic uint32_t visitors;
static _Atomic bool binds_directly;

static void release(struct module *module)
{
	struct site_table *table = atomic_exchange(&module->armed.table, NULL);

	if (table && !visitors)
		arming_release(table);
	if (module->map)
		constructors_forget(module->map);
	module->map = NULL;
}

static bool module_has_own_calls(const struct link_map *map)
{
	return go_is_in_module(map, program.segments, *map->l_name ? 0 : program.segment_count);
}

static struct module_facts facts_of(const struct link_map *map)
{
	return (struct module_facts){
		.path = *map->l_name ? map->l_name : program.exe_path,
		.name = *map->l_name ? map->l_name : program.name,
		.bias = map->l_addr,
		.mapped_at = (uint64_t)map->l_ld,
		.is_loader = map->l_addr == loader_state()->r_ldbase && *map->l_name,
		.is_libc = module_is_libc(map->l_name),
		.has_own_calls = recorder_wants(POOL_INJECTS) && module_has_own_calls(map),
	};
}

static void ask_about(struct inquiry *inquiry, struct module *module)
{
	const struct link_map *map = module->map;
	const struct module_facts facts = facts_of(map);

	if (map->l_ld != _DYNAMIC &&
	    strncmp(map->l_name, "linux-vdso.so", strlen("linux-vdso.so")) != 0)
		inquiry_add(inquiry, &facts, &module->armed);
}

static void arm_new_modules(void)
{
	struct inquiry inquiry;

	inquiry_begin(&inquiry);
	for (uint32_t index = 0; index < module_count; index++) {
		if (modules[index].is_new)
			ask_about(&inquiry, &modules[index]);
		modules[index].is_new = false;
	}
	inquiry_end(&inquiry);
}

/* The loader's order and ours mostly agree, so the search starts after the last hit. */
static struct module *find_module(const struct link_map *map, uint32_t *hint)
{
	const uint32_t count = module_count;

	for (uint32_t step = 0; step < count; step++) {
		uint32_t index = (*hint + step) % count;

		if (modules[index].map == map) {
			*hint = index + 1;
			return &modules[index];
		}
	}
	return NULL;
}

static void notice_module(const struct link_map *map, uint32_t *hint)
{
	struct module *module = find_module(map, hint);

	if (!module) {
		uint32_t first = 0;

		module = find_module(NULL, &first);
		if (!module && module_count == MAX_MODULES) {
			recorder_note(NOTE_TOO_MANY_MODULES, 1);
			return;
		}
		module = module ?: &modules[module_count++];
		module->map = map;
		module->is_new = true;
		loading_add(map);
		/* The C library of a dlmopen namespace. */
		if (binds_directly && module_is_libc(map->l_name)) {
			hook_libc(map, SYS_mprotect);
			hook_libc(map, SYS_execve);
		}
	}
	module->still_loaded = true;
}

/* Since glibc 2.35, each dlmopen namespace has a state of its own, chained to the first. */
static const struct r_debug *next_namespace(const struct r_debug *state)
{
	return state->r_version >= 2 ? *(const struct r_debug *const *)(state + 1) : NULL;
}

static void follow_loader(void)
{
	const struct r_debug *state;
	uint32_t hint = 0;

	for (uint32_t index = 0; index < module_count; index++)
		modules[index].still_loaded = false;
	for (state = loader_state(); state; state = next_namespace(state))
		for (const struct link_map *map = state->r_map; map; map = map->l_next)
			notice_module(map, &hint);
	for (uint32_t index = 0; index < module_count; index++)
		if (!modules[index].still_loaded)
			release(&modules[index]);
	arm_new_modules();
}

static void on_loader_event(void)
{
	for (const struct r_debug *state = loader_state(); state; state = next_namespace(state)) {
		if (state->r_state != RT_CONSISTENT) {
			loading_see_change(state->r_state == RT_ADD);
			return;
		}
	}
	follow_loader();
}

void modules_start(const struct program_facts *facts)
{
	program = *facts;
	follow_loader();
	loading_end_start_up();
	if (recorder_handover()->is_under_valgrind || !hook_loader(on_loader_event))
		recorder_note(NOTE_DLOPEN_UNSEEN, 1);
}

void modules_start_own_calls(const struct program_facts *facts)
{
	struct module_facts executable;

	program = *facts;
	executable = facts_of(loader_state()->r_map);
	if (executable.has_own_calls)
		modules_add_mapped(&executable, 1);
}

bool modules_add_mapped(const struct module_facts *facts, size_t count)
{
	const struct site_table *last;
	struct inquiry inquiry;

	if (module_count + count > MAX_MODULES) {
		recorder_note(NOTE_TOO_MANY_MODULES, 1);
		return false;
	}
	inquiry_begin(&inquiry);
	for (size_t index = 0; index < count; index++)
		inquiry_add(&inquiry, &facts[index], &modules[module_count++].armed);
	inquiry_end(&inquiry);
	last = modules[module_count - 1].armed.table;
	return last && last->has_own_calls;
}

void modules_add_library(const struct module_facts *facts)
{
	struct module *module = modules;
	struct inquiry inquiry;

	while (module < modules + module_count && (!module->last_segment || module->armed.table))
		module++;
	if (module == modules + MAX_MODULES) {
		recorder_note(NOTE_TOO_MANY_MODULES, 1);
		return;
	}
	module->last_segment = facts->mapped_at;
	module_count += module == modules + module_count;
	inquiry_begin(&inquiry);
	inquiry_add(&inquiry, facts, &module->armed);
	inquiry_end(&inquiry);
}

void modules_drop_libraries(uint64_t start, uint64_t size)
{
	/* Without its data, the code may only be on its way to huge pages, with its jumps. */
	for (struct module *module = modules; module < modules + module_count; module++)
		if (module->armed.table && module->last_segment &&
		    start <= module->armed.text_start && module->last_segment - start < size)
			release(module);
}

void modules_visit(uint64_t start, uint64_t end,
		   void (*visit)(struct site_table *table, const void *context),
		   const void *context)
{
	for (uint32_t index = 0; index < module_count; index++) {
		const struct armed_module *armed = &modules[index].armed;
		struct site_table *table;

		if (start >= armed->text_end || end <= armed->text_start)
			continue;
		visitors++;
		table = armed->table;
		if (table)
			visit(table, context);
		visitors--;
	}
}

static void reset_module(struct site_table *table, const void *unused)
{
	(void)unused;
	entry_reset(table);
}

void modules_reset(void)
{
	/* The tallies that a vfork child sees are its parent's. */
	if (!recorder_is_ready() || vfork_child_calling())
		return;
	restoring_hold_back();
	entry_begin_reset();
	modules_visit(0, UINT64_MAX, reset_module, NULL);
}

static void check_module(struct site_table *table, const void *unused)
{
	(void)unused;
	if (table->function_count)
		own_code_check(table);
}

void modules_check_code(void)
{
	if (restoring_has_stopped() && !recorder_is_restricted())
		modules_visit(0, UINT64_MAX, check_module, NULL);
}

void modules_expect_direct_binding(void)
{
	if (!module_count || atomic_exchange(&binds_directly, true))
		return;
	restoring_stop();
	hook_first_libc(SYS_mprotect);
}
