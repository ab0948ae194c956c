#include "probe/preload/modules.h"

#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/arch.h"
#include "probe/preload/arming.h"
#include "probe/preload/loader_hook.h"

#include <sys/mman.h>

enum {
	MAX_MODULES = 8192,
};

struct module {
	const struct link_map *map;
	bool is_new; /* otherwise it may be running, and is never armed later */
	bool still_loaded;
	struct armed_module armed;
};

/* Changed only under the loader's lock. An entry never moves, since its gate points to it. */
static struct module *modules;
static _Atomic uint32_t module_count;
static struct program_facts program;

/*
 * The loader unmaps a library before it says so, and another thread may map and protect the hole.
 * So unloading and disarming take turns. Sequentially consistent: each side writes its own flag and
 * then reads the other's, so at least one sees that it must wait.
 */
static _Atomic uint32_t unloading, disarming;

static void arm_new_modules(void)
{
	struct inquiry inquiry;

	inquiry_begin(&inquiry, &program);
	for (uint32_t index = 0; index < module_count; index++) {
		if (modules[index].is_new)
			inquiry_add(&inquiry, modules[index].map, &modules[index].armed);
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
		*module = (struct module){ .map = map, .is_new = true };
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
	for (uint32_t index = 0; index < module_count; index++) {
		if (modules[index].still_loaded)
			continue;
		arming_release(&modules[index].armed);
		modules[index] = (struct module){ 0 };
	}
	arm_new_modules();
}

static void on_loader_event(void)
{
	for (const struct r_debug *state = loader_state(); state; state = next_namespace(state)) {
		if (state->r_state == RT_DELETE) {
			unloading = true;
			recorder_await_zero(&disarming);
		}
		if (state->r_state != RT_CONSISTENT)
			return;
	}
	follow_loader();
	unloading = false;
}

void modules_start(const struct program_facts *facts)
{
	long memory = SYS(SYS_mmap, NULL, MAX_MODULES * sizeof(*modules), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory < 0) {
		recorder_note(NOTE_TOO_MANY_MODULES, 1);
		return;
	}
	modules = (struct module *)memory;
	program = *facts;
	follow_loader();
	/* Where nothing is armed no hook is needed: compiled probes announce their own modules. */
	if (arch_jump_reach &&
	    (recorder_handover()->is_under_valgrind || !loader_hook_install(on_loader_event)))
		recorder_note(NOTE_DLOPEN_UNSEEN, 1);
}

static bool overlaps(const struct armed_module *armed, uint64_t start, uint64_t end)
{
	return armed->table.count && start < armed->text_end && end > armed->text_start;
}

/* False if an unloading outlasts the wait. It is then taken to be this very thread's. */
static bool begin_disarming(void)
{
	for (disarming++; unloading; disarming++) {
		disarming--;
		if (!recorder_await_zero(&unloading))
			return false;
	}
	return true;
}

void modules_disarm(uint64_t start, uint64_t end)
{
	uint32_t unseen = 0;

	for (uint32_t index = 0; index < module_count; index++) {
		const struct armed_module *armed = &modules[index].armed;

		if (!overlaps(armed, start, end) || !begin_disarming())
			continue;
		if (overlaps(armed, start, end))
			unseen += entry_retire(&armed->table, start, end);
		disarming--;
	}
	if (unseen)
		recorder_note(NOTE_DISARMED, unseen);
}
