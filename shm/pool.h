/*
 * The pool: one sparse memfd per recording, which holds every ring.
 *
 *   | pool_config | pool_shared | ring 0 | ring 1 | ... | answers |
 *
 * Each part starts on a page of this machine, since it is mapped by itself. The first release's
 * libonset.a takes a page for 4 KiB. Where it is larger, that library's mmap fails, and its process
 * is reported as unprobed.
 *
 * A probe reads the config without mapping it, so no stray write can change it. It maps the shared
 * part and its own ring. A slot goes round like this:
 *
 *   free (0) --probe claims--> owned (serial, pid) --collector has the snapshot--> free
 */
#pragma once

#include "shm/clock_frame.h"
#include "shm/os/page.h"
#include "shm/os/sys.h"
#include "shm/ring.h"

enum {
	/* Raising it shuts out every released libonset.a. See released_layouts.c. */
	POOL_VERSION = 1,
	POOL_MAX_SLOTS = 4096,
	POOL_LOST_IN_EXEC = 1008,  /* they fill the last page that the first release maps */
	POOL_RING_CELLS = 1 << 19, /* 8 MiB, of which only the touched pages cost memory */
	POOL_ANSWERS = 1 << 15,	   /* see answers.h; they too cost memory only where written */
	POOL_ANSWER_SIZE = 512,
};

enum pool_flag {
	POOL_RECORD_CALLS = 1 << 0,
	POOL_OFFER_LIBC = 1 << 1,    /* --modules may pick the C library */
	POOL_SEND_PIDFD = 1 << 2,    /* the kernel has no SO_PEERPIDFD */
	POOL_RESERVE_RINGS = 1 << 3, /* strict overcommit: touching a hole may raise SIGBUS */
	POOL_RECORD_FAULTS = 1 << 4,
	/* What regions count. */
	POOL_COUNT_CPU = 1 << 5,
	POOL_COUNT_MEMORY = 1 << 6,
	POOL_COUNT_INSTRUCTIONS = 1 << 7,
	POOL_COUNT_STAND_IN = 1 << 8, /* for tests: a software event counts as instructions */
	POOL_COUNTERS = 15 << 5,
	POOL_RECORD_SYSTEM_CALLS = 1 << 18,
	POOL_RECORD_IMPORTS = 1 << 19,
	POOL_RECORD_LOADING = 1 << 20,
	POOL_INJECTS = 1 << 21,	      /* and has modules' own calls followed */
	POOL_RECORD_PHASES = 1 << 12, /* when main and the destructors begin */
};

struct pool_config {
	uint32_t version;
	uint32_t flags;
	uint32_t slot_count;
	uint32_t ring_cells;
	struct clock_frame clock; /* the collector's; zero from the first release */
	uint32_t answer_count;
	uint32_t unused;
};

struct pool_shared {
	uint64_t guard; /* if this changes, a target has written over the fields below */
	_Atomic uint32_t last_serial;
	_Atomic uint32_t handled_serial; /* the newest that the collector has dealt with */
	/* Images that got a ring but no connection, as in another network namespace. */
	_Atomic uint32_t unannounced;
	/* Processes with an image that the collector can learn nothing else about. */
	_Atomic uint32_t lost_images;
	_Atomic uint32_t heartbeat; /* advances while the collector runs */
	/* 1 + the heartbeat at which a probe gave up waiting, so that the next one need not. */
	_Atomic uint32_t stalled_at;
	_Alignas(64) _Atomic uint64_t owners[POOL_MAX_SLOTS];
	/* By pid modulo its size: those of them that are in an exec, so that each counts once. */
	_Atomic int32_t lost_in_exec[POOL_LOST_IN_EXEC];
};

#define POOL_SHARED_OFFSET page_size()
#define POOL_SHARED_SIZE page_ceiling(sizeof(struct pool_shared))

static inline uint64_t pool_ring_size(const struct pool_config *config)
{
	return page_ceiling(sizeof(struct ring_control) +
			    config->ring_cells * sizeof(struct ring_cell));
}

static inline uint64_t pool_ring_offset(const struct pool_config *config, uint32_t slot)
{
	return POOL_SHARED_OFFSET + POOL_SHARED_SIZE + slot * pool_ring_size(config);
}

static inline uint64_t pool_answer_offset(const struct pool_config *config, uint32_t index)
{
	return pool_ring_offset(config, config->slot_count) + (uint64_t)index * POOL_ANSWER_SIZE;
}

static inline uint64_t pool_size(const struct pool_config *config)
{
	return pool_answer_offset(config, config->answer_count);
}

/* An owner is unique in its recording, so it serves as the ring's salt too. */
static inline uint32_t pool_owner_serial(uint64_t owner)
{
	return (uint32_t)(owner >> 32);
}

/* 0 unless the owner is unannounced. */
static inline int32_t pool_owner_pid(uint64_t owner)
{
	return (int32_t)owner;
}

/* Returns the slot and sets `owner`, or returns -ENOSPC. */
int pool_claim(struct pool_shared *shared, uint32_t slot_count, int32_t pid, uint64_t *owner);

/* Frees a slot. `control` is its ring's, or NULL where no writer has touched the ring. */
void pool_release(struct pool_shared *shared, uint32_t slot, struct ring_control *control);
