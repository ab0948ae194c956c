#include "probe/preload/target.h"

#include "probe/core/symbols.h"
#include "probe/preload/sparse.h"
#include "shm/exec/emulator.h"
#include "shm/exec/unprobed.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

static const char *hidden_probe_path;
SPARSE char injected_probe_path[PATH_MAX];

const char *_Atomic target_single_threaded_flag;
uint64_t target_main_stack_top;

char ***target_environment(void)
{
	static void *cache;
	/* Relaxed: threads that race here all store the same address. */
	void *address = __atomic_load_n(&cache, __ATOMIC_RELAXED) ?: symbol_find_first("__environ");

	__atomic_store_n(&cache, address, __ATOMIC_RELAXED);
	return address;
}

void target_start(char **arguments)
{
	target_main_stack_top = (uint64_t)arguments;
	target_single_threaded_flag = symbol_find_first("__libc_single_threaded");
}

bool target_start_injected(char **arguments, const char *probe_path)
{
	const size_t size = strlen(probe_path) + 1;

	if (size > sizeof(injected_probe_path))
		return false;
	hidden_probe_path = memcpy(injected_probe_path, probe_path, size);
	target_main_stack_top = (uint64_t)arguments;
	/* Each clone has a site, or else target_expect_thread is called at once. */
	target_single_threaded_flag = "true";
	return true;
}

void target_expect_thread(void)
{
	target_single_threaded_flag = NULL;
}

const char *target_probe_path(void)
{
	return hidden_probe_path ?: loader_own_module()->l_name;
}

bool target_started_us_late(bool is_in_libpthread)
{
	const struct link_map *first = NULL;

	/* Of the libraries that ask to be first, the last one loaded wins. */
	for (const struct link_map *map = loader_own_module()->l_next; map; map = map->l_next)
		if (loader_tag(map->l_ld, DT_FLAGS_1) & DF_1_INITFIRST)
			first = map;
	return first && !(is_in_libpthread && !strcmp(base_name(first->l_name), "libpthread.so.0"));
}

bool target_is_emulator(const char *exec_path)
{
	const struct link_map *program = loader_state()->r_map;

	/* A build of qemu that can load modules exports all its functions. */
	if (symbol_find_in(program->l_addr, program->l_ld, "probe_guest_base"))
		return true;
	/* The name may be a script's. Testing it first spares other programs the system calls. */
	return emulator_has_name(exec_path) &&
	       unprobed_reason_of_file(AT_FDCWD, exec_path) == UNPROBED_EMULATOR;
}

/*
 * ASan's check passes over libraries without a name. Setting verify_asan_link_order in
 * ASAN_OPTIONS would do too, but every script in the tree would see that, and many overwrite it.
 */
void target_make_way_for_asan(void)
{
	struct link_map *own = loader_own_module();
	const char *next_name = own->l_next ? own->l_next->l_name : "";

	next_name = strrchr(next_name, '/') ?: next_name;
	if (!strncmp(next_name, "/libasan.", strlen("/libasan.")) ||
	    !strncmp(next_name, "/libclang_rt.asan", strlen("/libclang_rt.asan"))) {
		hidden_probe_path = own->l_name;
		own->l_name += strlen(own->l_name);
	}
}
