#include "probe/core/regions.h"

#include "probe/core/recorder_state.h"
#include "shm/os/mix.h"
#include "shm/ring_cells.h"

enum {
	LEB128_MAX = 10,
};

/* Arbitrary. The two texts are hashed side by side, which the processor overlaps. */
#define SEED_DESCRIBED UINT64_C(0xc3a5c85c97cb3127)
#define SEED_BARE UINT64_C(0xb492b66fbe98f273)
#define SEED_GROUP UINT64_C(0x9ae16a3b2f90404f)

typedef uint64_t __attribute__((may_alias)) text_word;

/* The top bit of the first zero byte is set, and no lower bit. */
static inline uint64_t find_zero_byte(uint64_t word)
{
	return (word - UINT64_C(0x0101010101010101)) & ~word & UINT64_C(0x8080808080808080);
}

/*
 * By content, since one buffer may hold many names in turn. It reads whole aligned words, which
 * never cross into another page. So a name has up to eight hashes, which the collector joins.
 */
static inline uint64_t hash_text(uint64_t hash, const char *text)
{
	const unsigned skipped = (uintptr_t)text % sizeof(text_word);
	const text_word *next = (const text_word *)((uintptr_t)text - skipped);
	uint64_t word, zero;

	if (!text)
		return mix(hash, 0);
	word = *next | ((UINT64_C(1) << 8 * skipped) - 1);
	for (hash *= 2 * skipped + 1; !(zero = find_zero_byte(word)); word = *++next)
		hash = mix(hash, word);
	return mix(hash, word & (zero ^ (zero - 1)));
}

__attribute__((noinline)) static bool tell_label(const struct region_name *name, uint64_t label)
{
	return recorder_describe(EVENT_LABEL, recorder_now(), &label, sizeof(label),
				 (const char *[]){ name->name, name->description ?: "",
						   name->group ?: "", name->group_description ?: "",
						   NULL },
				 NULL);
}

__attribute__((noinline)) static uint64_t hash_name(const struct region_name *name)
{
	/* A label that has no description yet must be told again once it has one. */
	const uint64_t hash =
		(hash_text(name->description ? SEED_DESCRIBED : SEED_BARE, name->name) ^
		 hash_text(SEED_GROUP, name->group)) |
		1;

	/* Relaxed, as is its load: every thread would store the same. */
	if (name->hash)
		__atomic_store_n(name->hash, hash, __ATOMIC_RELAXED);
	return hash;
}

/* Returns the hash, or 0 if the ring had no room for the name. */
__attribute__((always_inline)) static inline uint64_t find_label(const struct region_name *name)
{
	const uint64_t label =
		(name->hash ? __atomic_load_n(name->hash, __ATOMIC_RELAXED) : 0) ?: hash_name(name);
	_Atomic uint64_t *entry = &recorder.process->told[(uint32_t)(label >> 32) % CACHED_LABELS];

	/* Acquire pairs with the release below: our event then follows the name in the ring. */
	if (atomic_load_explicit(entry, memory_order_acquire) == label)
		return label;
	if (!tell_label(name, label))
		return 0;
	atomic_store_explicit(entry, label, memory_order_release);
	return label;
}

uint32_t regions_counters(void)
{
	return recorder_is_restricted() || !recorder_is_ready()
		       ? 0
		       : recorder_handover()->config.flags & POOL_COUNTERS;
}

uint64_t regions_begin(const struct region_name *name, bool is_activity, uint32_t thread)
{
	const struct ring_writer *ring = recorder_own_ring();
	const uint64_t label = ring ? find_label(name) : 0;
	uint64_t position;

	if (!label)
		return 0;

	if (!ring_reserve(ring, 2, &position))
		return 0;
	/* The body comes first, so that its cost stays outside the region. */
	ring_fill(ring, position + 1, RING_BODY_CELL,
		  thread | (is_activity ? REGION_IS_ACTIVITY : 0), label);
	ring_fill(ring, position, EVENT_REGION, sizeof(struct event_region), recorder_read_clock());
	return (uint64_t)pool_owner_serial(ring->salt) << 32 | (uint32_t)position;
}

static uint8_t *put_number(uint8_t *bytes, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*bytes++ = (uint8_t)(number | 0x80);
	*bytes++ = (uint8_t)number;
	return bytes;
}

__attribute__((noinline)) static void put_result(uint32_t token, const struct region_result *result,
						 uint64_t time_ns)
{
	const uint64_t label = result->charged_to ? find_label(result->charged_to) : 0;
	struct __attribute__((packed)) {
		struct event_region_result head;
		uint8_t values[VALUE_COUNT * LEB128_MAX];
	} event;
	uint8_t *end = event.values;

	event.head = (struct event_region_result){
		token, (uint8_t)(result->measured | (label ? 1 << VALUE_LABEL : 0))
	};
	for (int index = 0; index < VALUE_COUNT; index++)
		if (event.head.values & 1 << index)
			end = put_number(end, index == VALUE_LABEL ? label : result->values[index]);
	recorder_describe(EVENT_REGION_RESULT, time_ns, &event, (size_t)(end - (uint8_t *)&event),
			  NULL, NULL);
}

void regions_end(uint64_t token, void (*measure)(void *context, struct region_result *result),
		 void *context)
{
	const uint64_t time_ns = recorder_read_clock();
	const struct ring_writer *ring = recorder_own_ring();
	uint64_t position;

	/* A fork's child leaves the regions that it was born in, but they are its parent's. */
	if (!ring || pool_owner_serial(ring->salt) != token >> 32)
		return;
	if (measure) {
		struct region_result result = { 0 };

		measure(context, &result);
		put_result((uint32_t)token, &result, time_ns);
	} else if (ring_reserve(ring, 1, &position)) {
		ring_fill(ring, position, EVENT_REGION_END, (uint32_t)token, time_ns);
	}
}
