#include "probe/core/symbols.h"

#include <stdbool.h>
#include <string.h>

#pragma weak _r_debug
#pragma weak _DYNAMIC
/* musl's _r_debug. The probe records nothing there, but its wrappers need the real functions. */
extern const struct r_debug *_dl_debug_addr __attribute__((weak));

enum {
	VERSION_HIDDEN = 0x8000
};

uint64_t loader_tag(const ElfW(Dyn) * dynamic, int64_t tag)
{
	for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
		if (dynamic->d_tag == tag)
			return dynamic->d_un.d_val;
	return 0;
}

static const struct r_debug *state_without_libc;

bool loader_find_without_libc(const ElfW(Phdr) * segments, size_t count)
{
	uint64_t bias = 0;

	/* The first of these comes before all others. */
	for (const ElfW(Phdr) *segment = segments; segment != segments + count; segment++)
		if (segment->p_type == PT_PHDR)
			bias = (uint64_t)segments - segment->p_vaddr;
		else if (segment->p_type == PT_DYNAMIC)
			state_without_libc = (const void *)loader_tag(
				(const void *)(bias + segment->p_vaddr), DT_DEBUG);
	return state_without_libc;
}

bool loader_is_musl(void)
{
	return &_dl_debug_addr;
}

const struct r_debug *loader_state(void)
{
	uint64_t live;

	if (!&_r_debug)
		return &_dl_debug_addr ? _dl_debug_addr : state_without_libc;
	/* A program that names _r_debug gets a copy, which the loader never updates. */
	live = _r_debug.r_map ? loader_tag(_r_debug.r_map->l_ld, DT_DEBUG) : 0;
	return live ? (const struct r_debug *)live : &_r_debug;
}

static struct link_map *first_module(void)
{
	const struct r_debug *state = loader_state();

	return state ? state->r_map : NULL;
}

struct link_map *loader_module_of(const void *dynamic)
{
	struct link_map *module = first_module();

	while (module && module->l_ld != dynamic)
		module = module->l_next;
	return module;
}

struct link_map *loader_own_module(void)
{
	return loader_module_of(_DYNAMIC);
}

/* glibc adds the bias to these tags in place, except in the vDSO. musl never does. */
const void *loader_table(uint64_t bias, const ElfW(Dyn) * dynamic, int64_t tag)
{
	uint64_t address = loader_tag(dynamic, tag);

	return (const void *)(address && address < bias ? address + bias : address);
}

struct symbol_tables {
	const ElfW(Sym) * symbols;
	const char *names;
	const uint16_t *versions;
};

static bool defines(const struct symbol_tables *tables, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &tables->symbols[index];

	return symbol->st_shndx != SHN_UNDEF &&
	       !(tables->versions && tables->versions[index] & VERSION_HIDDEN) &&
	       !strcmp(tables->names + symbol->st_name, name);
}

static uint32_t find_by_gnu_hash(const struct symbol_tables *tables, const uint32_t *table,
				 const char *name)
{
	const uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
	const uint32_t *buckets = table + 4 + filter_words * (sizeof(ElfW(Addr)) / sizeof(*table));
	const uint32_t *hashes = buckets + bucket_count;
	uint32_t hash = 5381;

	for (const char *next = name; *next; next++)
		hash = hash * 33 + (uint8_t)*next;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t entry = hashes[index - first_hashed];

		if ((entry | 1) == (hash | 1) && defines(tables, index, name))
			return index;
		if (entry & 1) /* the last of its bucket */
			break;
	}
	return 0;
}

void *symbol_find_in(uint64_t bias, const ElfW(Dyn) * dynamic, const char *name)
{
	const struct symbol_tables tables = { loader_table(bias, dynamic, DT_SYMTAB),
					      loader_table(bias, dynamic, DT_STRTAB),
					      loader_table(bias, dynamic, DT_VERSYM) };
	const uint32_t *gnu_hash = loader_table(bias, dynamic, DT_GNU_HASH);
	const uint32_t *old_hash = gnu_hash ? NULL : loader_table(bias, dynamic, DT_HASH);
	uint32_t found = 0;

	if (!tables.symbols || !tables.names)
		return NULL;
	if (gnu_hash)
		found = find_by_gnu_hash(&tables, gnu_hash, name);
	/* The old table is rare enough to use it only for the number of symbols. */
	for (uint32_t index = 1; old_hash && !found && index < old_hash[1]; index++)
		found = defines(&tables, index, name) ? index : 0;
	return found ? (void *)(bias + tables.symbols[found].st_value) : NULL;
}

static void *find_from(const struct link_map *module, const char *name)
{
	for (; module; module = module->l_next) {
		void *address = symbol_find_in(module->l_addr, module->l_ld, name);

		if (address)
			return address;
	}
	return NULL;
}

void *symbol_find_first(const char *name)
{
	return find_from(first_module(), name);
}

void *symbol_find_beside(const char *neighbour, const char *name)
{
	const struct link_map *module = loader_own_module();

	while (module && !symbol_find_in(module->l_addr, module->l_ld, neighbour))
		module = module->l_next;
	return module ? symbol_find_in(module->l_addr, module->l_ld, name) : NULL;
}

void *symbol_find_next(const char *name, void **cache)
{
	/* Relaxed: threads that race here all store the same address. */
	void *address = __atomic_load_n(cache, __ATOMIC_RELAXED);

	if (!address) {
		const struct link_map *own = loader_own_module();

		address = find_from(own ? own->l_next : NULL, name);
		__atomic_store_n(cache, address, __ATOMIC_RELAXED);
	}
	return address;
}
