#include "probe/preload/loading.h"

#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/preload/constructors.h"
#include "shm/exec/environment.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#ifndef DT_RELR /* before glibc 2.36 */
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

#pragma weak _DYNAMIC

static bool is_on, binds_all_now;
static bool tells_searches; /* for the modules of the start-up, if there is any path to search */

static void put_search_fact(uint32_t tag, const char *text)
{
	recorder_describe(EVENT_SEARCH_FACT, recorder_now(), &tag, sizeof(tag),
			  (const char *[]){ text, NULL }, NULL);
}

void loading_start(char *const *environment)
{
	const char *path = environment_value(environment, "LD_LIBRARY_PATH") ?: "";

	is_on = true;
	binds_all_now = *(environment_value(environment, "LD_BIND_NOW") ?: "");
	tells_searches = *path;
	for (const struct link_map *map = loader_state()->r_map; map; map = map->l_next)
		tells_searches |=
			loader_tag(map->l_ld, DT_RPATH) || loader_tag(map->l_ld, DT_RUNPATH);
	if (*path)
		put_search_fact(DT_NULL, path);
}

void loading_end_start_up(void)
{
	tells_searches = false;
}

void loading_expect_dlopen(int flags)
{
	if (is_on)
		recorder_put(EVENT_DLOPEN,
			     recorder_thread_id() | (flags & RTLD_NOW ? DLOPEN_BINDS_NOW : 0));
}

void loading_see_change(bool is_adding)
{
	if (is_on)
		recorder_put(EVENT_LOADING, is_adding ? recorder_thread_id() : 0);
}

/* The loader keeps the result of its latest lookup, and linkers sort by symbol for that. */
static uint32_t count_lookups(const ElfW(Rela) * table, uint64_t first, uint64_t end)
{
	uint64_t last = 0;
	uint32_t count = 0;

	for (uint64_t index = first; index < end; index++) {
		const uint64_t symbol = ELF64_R_SYM(table[index].r_info);

		count += symbol && symbol != last;
		last = symbol ?: last;
	}
	return count;
}

/* The compiler's own may call libgcc. This adds neighbouring pairs, nibbles, and then all bytes. */
static uint32_t count_bits(uint64_t word)
{
	word -= word >> 1 & UINT64_MAX / 3;
	word = (word & UINT64_MAX / 5) + (word >> 2 & UINT64_MAX / 5);
	return (uint32_t)(((word + (word >> 4)) & UINT64_MAX / 17) * (UINT64_MAX / 255) >> 56);
}

/* An even word is one address, and an odd one has a bit for each of the next 63. */
static uint32_t count_packed(const struct link_map *map)
{
	const uint64_t *words = loader_table(map->l_addr, map->l_ld, DT_RELR);
	uint32_t count = 0;

	for (uint64_t left = words ? loader_tag(map->l_ld, DT_RELRSZ) / sizeof(*words) : 0; left;
	     left--, words++)
		count += *words & 1 ? count_bits(*words) - 1 : 1;
	return count;
}

static void count_work(const struct link_map *map, struct event_library *event)
{
	const ElfW(Dyn) *tags = map->l_ld;
	const ElfW(Rela) *data = loader_table(map->l_addr, tags, DT_RELA);
	const ElfW(Rela) *calls = loader_table(map->l_addr, tags, DT_JMPREL);
	const uint64_t data_count = data ? loader_tag(tags, DT_RELASZ) / sizeof(*data) : 0;
	const uint64_t call_count = calls ? loader_tag(tags, DT_PLTRELSZ) / sizeof(*calls) : 0;
	const uint32_t call_lookups = count_lookups(calls, 0, call_count);

	event->relocations = (uint32_t)(data_count + call_count) + count_packed(map);
	event->lookups = count_lookups(data, loader_tag(tags, DT_RELACOUNT), data_count);
	if (binds_all_now || loader_tag(tags, DT_FLAGS) & DF_BIND_NOW ||
	    loader_tag(tags, DT_FLAGS_1) & DF_1_NOW)
		event->lookups += call_lookups;
	else
		event->lazy_lookups = call_lookups;
}

static enum library_role role_of(const struct link_map *map)
{
	if (map == loader_state()->r_map)
		return LIBRARY_IS_PROGRAM;
	if (map->l_ld == _DYNAMIC)
		return LIBRARY_IS_PROBE;
	return map->l_addr == loader_state()->r_ldbase ? LIBRARY_IS_LOADER : LIBRARY_IS_PLAIN;
}

static void describe(const struct link_map *map, const struct event_library *event,
		     const char *folder)
{
	recorder_describe(EVENT_LIBRARY, recorder_now(), event, sizeof(*event),
			  (const char *[]){ folder, map->l_name, NULL }, NULL);
}

/* Apart, so that only a relative name costs this much stack. */
__attribute__((noinline)) static void describe_relative(const struct link_map *map,
							const struct event_library *event)
{
	char folder[PATH_MAX];

	describe(map, event, SYS(SYS_getcwd, folder, sizeof(folder)) > 0 ? folder : "");
}

static void describe_search(const struct link_map *map)
{
	const char *texts = loader_table(map->l_addr, map->l_ld, DT_STRTAB);

	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_NEEDED || entry->d_tag == DT_RPATH ||
		    entry->d_tag == DT_RUNPATH)
			put_search_fact((uint32_t)entry->d_tag, texts + entry->d_un.d_val);
}

void loading_add(const struct link_map *map)
{
	struct event_library event = { map->l_addr, (uint64_t)map->l_ld,
				       .slot = NO_CONSTRUCTOR_SLOT };
	struct stat file = { 0 };

	if (!is_on || !map->l_ld || !strcmp(map->l_name, "linux-vdso.so.1"))
		return;
	event.role = (uint16_t)role_of(map);
	count_work(map, &event);
	if (event.role == LIBRARY_IS_PLAIN || event.role == LIBRARY_IS_PROGRAM)
		event.slot = (uint16_t)constructors_watch((struct link_map *)map);
	if (event.role != LIBRARY_IS_PROBE && !recorder_is_restricted())
		SYS(SYS_newfstatat, AT_FDCWD,
		    event.role == LIBRARY_IS_PROGRAM ? recorder_program_path() : map->l_name, &file,
		    0);
	event.inode = file.st_ino;
	if (event.inode && *map->l_name && *map->l_name != '/')
		describe_relative(map, &event);
	else
		describe(map, &event, "");
	if (tells_searches)
		describe_search(map);
}
