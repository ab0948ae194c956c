/* The collector's side of the pool. It is a memfd, so it goes when its last user does. */
#pragma once

#include "collector/rings/ring_reader.h"
#include "formats/base/error.h"
#include "shm/exec/session.h"
#include "shm/pool.h"

struct pool_slot {
	struct ring_control *control; /* mapped on first use */
	void *tenant;		      /* whatever the caller keeps for the ring */
};

struct ring_pool {
	int fd;
	struct pool_config config;
	struct pool_shared *shared;
	struct pool_slot *slots;   /* an array, up to the highest slot that has been attached */
	uint32_t unannounced_seen; /* the pool's count of rings without a hello, at the last look */
	uint32_t newest_heard, heard_by_last_round; /* serials of rings */
};

int ring_pool_open(struct ring_pool *pool, const struct session *session, uint32_t flags,
		   struct error *error);
void ring_pool_close(struct ring_pool *pool);

/* False if `slot` is out of range or cannot be mapped. */
bool ring_pool_attach(struct ring_pool *pool, uint32_t slot, uint64_t owner,
		      struct ring_cursor *cursor);
/* Frees the slot for another image, so nothing may still write to its ring. */
void ring_pool_release(struct ring_pool *pool, uint32_t slot, const struct ring_cursor *cursor);
/* Allocates the pages that a busy ring will come to next, which spares its writer most faults. */
void ring_pool_make_ready(const struct ring_pool *pool, uint32_t slot, struct ring_cursor *cursor);

struct claim {
	uint64_t owner;
	uint32_t slot;
};

/* New rings whose owners could not connect, oldest first, as an array. */
struct claim *ring_pool_find_unannounced(struct ring_pool *pool);

/* These two publish the newest ring that has been dealt with. Probes pause if it lags far. */
void ring_pool_hear_of(struct ring_pool *pool, uint64_t owner);
void ring_pool_end_round(struct ring_pool *pool);
/*
 * Tells waiting probes that the collector is running. Call it for each image within a round too: a
 * round can outlast their patience, and they would then flood a collector that is only slow.
 */
void ring_pool_beat(struct ring_pool *pool);
bool ring_pool_is_damaged(const struct ring_pool *pool);
/* 0 for a damaged pool, whose count means nothing. */
uint64_t ring_pool_lost_images(const struct ring_pool *pool);
