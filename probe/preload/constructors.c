/*
 * glibc finds a module's DT_INIT and DT_INIT_ARRAY through pointers in its link map. For a moment
 * those lead to entries of ours, so that it calls
 *
 *     tick, and then the array: tick, DT_INIT, tick, constructor, tick, constructor, ..., tick
 *
 * A constructor so has its usual caller and arguments, and none of the module's memory changes.
 */
#include "probe/preload/constructors.h"

#include "probe/core/recorder.h"
#include "probe/preload/sparse.h"
#include "probe/preload/ticks.h"

#include <sys/mman.h>

enum {
	/* Most libraries have one or two constructors, and so need no mapping. */
	FEW_CALLS = 9
};

/* How glibc's link map has begun since 2.4. has_known_layout checks it. */
struct glibc_link_map {
	struct link_map public;
	const struct glibc_link_map *real;
	long namespace;
	const void *names;
	const ElfW(Dyn) * entries[DT_INIT_ARRAYSZ + 1]; /* by their tags */
};

struct slot {
	/* NULL while it is free. Sequentially consistent: clearing it publishes the last use. */
	struct glibc_link_map *_Atomic map;
	const ElfW(Dyn) * init, *array, *array_size; /* the module's own, or NULL */
	ElfW(Dyn) tick, ticking_array, ticking_size;
	uint64_t *calls, few_calls[FEW_CALLS];
	uint32_t count, ticks, thread;
};

_Static_assert(ARCH_TICK_COUNT == CONSTRUCTOR_SLOTS, "each slot has a tick");

SPARSE struct slot constructor_slots[CONSTRUCTOR_SLOTS];
static uint32_t used_slots;

static bool has_known_layout(const struct glibc_link_map *map)
{
	const ElfW(Dyn) * found[DT_INIT_ARRAYSZ + 1];

	found[DT_STRTAB] = found[DT_INIT] = found[DT_INIT_ARRAY] = found[DT_INIT_ARRAYSZ] = NULL;
	for (const ElfW(Dyn) *entry = map->public.l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag > 0 && entry->d_tag <= DT_INIT_ARRAYSZ)
			found[entry->d_tag] = entry;
	return map->real == map && found[DT_STRTAB] &&
	       map->entries[DT_STRTAB] == found[DT_STRTAB] &&
	       map->entries[DT_INIT] == found[DT_INIT] &&
	       map->entries[DT_INIT_ARRAY] == found[DT_INIT_ARRAY] &&
	       map->entries[DT_INIT_ARRAYSZ] == found[DT_INIT_ARRAYSZ] &&
	       (!found[DT_INIT_ARRAY] || found[DT_INIT_ARRAYSZ]);
}

static uint64_t size_of_calls(const struct slot *slot)
{
	return (2 * (uint64_t)slot->count + 1) * sizeof(*slot->calls);
}

static bool find_room(struct slot *slot)
{
	long memory;

	slot->calls = slot->few_calls;
	if (size_of_calls(slot) <= sizeof(slot->few_calls))
		return true;
	if (recorder_is_restricted())
		return false;
	memory = SYS(SYS_mmap, NULL, size_of_calls(slot), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	slot->calls = (uint64_t *)memory;
	return memory >= 0;
}

static void release(struct slot *slot)
{
	if (slot->calls != slot->few_calls && !recorder_is_restricted())
		SYS(SYS_munmap, slot->calls, size_of_calls(slot));
	slot->map = NULL;
}

static uint64_t tick_of(uint32_t number)
{
	return (uint64_t)arch_constructor_ticks + (uint64_t)number * ARCH_TICK_SIZE;
}

uint32_t constructors_watch(struct link_map *public)
{
	struct glibc_link_map *map = (struct glibc_link_map *)public;
	struct slot *slot;
	uint32_t number = 0;

	while (number < used_slots && constructor_slots[number].map)
		number++;
	if (number == CONSTRUCTOR_SLOTS || !has_known_layout(map))
		return NO_CONSTRUCTOR_SLOT;
	slot = &constructor_slots[number];
	slot->init = map->entries[DT_INIT];
	slot->array = map->entries[DT_INIT_ARRAY];
	slot->array_size = map->entries[DT_INIT_ARRAYSZ];
	slot->count =
		!!slot->init +
		(slot->array ? (uint32_t)(slot->array_size->d_un.d_val / sizeof(uint64_t)) : 0);
	if (!find_room(slot))
		return NO_CONSTRUCTOR_SLOT;
	slot->ticks = 0;
	slot->tick = (ElfW(Dyn)){ DT_INIT, { tick_of(number) - public->l_addr } };
	slot->ticking_array =
		(ElfW(Dyn)){ DT_INIT_ARRAY, { (uint64_t)slot->calls - public->l_addr } };
	slot->ticking_size = (ElfW(Dyn)){ DT_INIT_ARRAYSZ, { size_of_calls(slot) } };
	slot->map = map;
	used_slots += number == used_slots;
	/* Only this one yet: if the loader is past it already, nothing else may change. */
	map->entries[DT_INIT] = &slot->tick;
	return number;
}

void constructors_forget(const struct link_map *map)
{
	for (struct slot *slot = constructor_slots; slot < constructor_slots + used_slots; slot++)
		if (slot->map == (const struct glibc_link_map *)map)
			release(slot);
}

/* It is read only now, since an earlier constructor may be what relocates it, as in Firefox. */
static uint64_t constructor_at(const struct slot *slot, uint64_t bias, uint32_t index)
{
	if (slot->init && !index)
		return bias + slot->init->d_un.d_ptr;
	return ((const uint64_t *)(bias + slot->array->d_un.d_ptr))[index - !!slot->init];
}

static void show_ticking_array(struct slot *slot, struct glibc_link_map *map, uint32_t number)
{
	slot->thread = recorder_thread_id();
	slot->calls[0] = tick_of(number);
	map->entries[DT_INIT] = slot->init;
	map->entries[DT_INIT_ARRAY] = &slot->ticking_array;
	map->entries[DT_INIT_ARRAYSZ] = &slot->ticking_size;
}

void constructors_tick(uint32_t number)
{
	struct slot *slot = &constructor_slots[number];
	struct glibc_link_map *map = slot->map;
	const uint32_t index = slot->ticks++ - 1;
	struct event_constructor event = { .thread = slot->thread, .slot = number };

	if (slot->ticks == 1) {
		show_ticking_array(slot, map, number);
		return;
	}
	/* The loader has the array's place and size by now. */
	map->entries[DT_INIT_ARRAY] = slot->array;
	map->entries[DT_INIT_ARRAYSZ] = slot->array_size;
	if (index < slot->count) {
		event.address = constructor_at(slot, map->public.l_addr, index);
		slot->calls[2 * index + 1] = event.address;
		slot->calls[2 * index + 2] = tick_of(number);
	}
	recorder_describe(EVENT_CONSTRUCTOR, recorder_now(), &event, sizeof(event), NULL, NULL);
	if (index == slot->count)
		release(slot);
}
