#include "collector/rings/ring_pool.h"

#include "collector/os/process_facts.h"
#include "formats/base/containers.h"
#include "shm/os/page.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define GUARD UINT64_C(0x6f6e736574706f6f)

enum {
	/* A released ring keeps this much memory, so that its next owner need not allocate it. */
	KEPT_BYTES = 64 << 10,
	READY_BYTES = 512 << 10,
	MIN_RING_CELLS = 1 << 8,
	FEW_SLOTS = 64,
};

static bool overcommit_is_strict(void)
{
	char mode[4];

	return read_small_file("/proc/sys/vm/overcommit_memory", mode, sizeof(mode)) &&
	       *mode == '2';
}

/* The pool is sparse, but RLIMIT_FSIZE counts its whole length. */
static void fit_file_size_limit(struct pool_config *config)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	while (pool_ring_offset(config, config->slot_count) > limit.rlim_cur &&
	       config->slot_count > 1) {
		if (config->slot_count > FEW_SLOTS || config->ring_cells == MIN_RING_CELLS)
			config->slot_count /= 2;
		else
			config->ring_cells /= 2;
	}
	while (pool_size(config) > limit.rlim_cur && config->answer_count)
		config->answer_count /= 2;
}

int ring_pool_open(struct ring_pool *pool, const struct session *session, uint32_t flags,
		   struct error *error)
{
	struct pool_config config = { .version = POOL_VERSION,
				      .flags = flags,
				      .slot_count = POOL_MAX_SLOTS,
				      .ring_cells = POOL_RING_CELLS,
				      .answer_count = POOL_ANSWERS };
	char name[SESSION_NAME_SIZE];
	void *shared = MAP_FAILED;

	if (clock_offset_read(0, &config.clock.offset_ns))
		config.clock.origin_ns = clock_origin(NULL);
	if (overcommit_is_strict())
		config.flags |= POOL_RESERVE_RINGS;
	fit_file_size_limit(&config);
	*pool = (struct ring_pool){ .config = config };
	session_format_name(session, name);
	pool->fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	/* Sealed, so that no process can shrink it and raise SIGBUS in the others. */
	if (pool->fd >= 0 && !fchmod(pool->fd, 0600) &&
	    !ftruncate(pool->fd, (off_t)pool_size(&config)) &&
	    !fcntl(pool->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) &&
	    pwrite(pool->fd, &config, sizeof(config), 0) == sizeof(config) &&
	    !(config.flags & POOL_RESERVE_RINGS &&
	      fallocate(pool->fd, 0, POOL_SHARED_OFFSET, (off_t)POOL_SHARED_SIZE)))
		shared = mmap(NULL, POOL_SHARED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, pool->fd,
			      POOL_SHARED_OFFSET);
	if (shared == MAP_FAILED)
		return error_set(
			error, errno,
			"cannot create the shared memory for the rings: %s. Check the limits "
			"that `ulimit -a` shows.",
			strerror(errno));
	pool->shared = shared;
	pool->shared->guard = GUARD;
	return 0;
}

void ring_pool_close(struct ring_pool *pool)
{
	array_each(slot, pool->slots)
		if (slot->control)
			munmap(slot->control, page_size());
	arrfree(pool->slots);
	if (pool->shared)
		munmap(pool->shared, POOL_SHARED_SIZE);
	if (pool->fd >= 0)
		close(pool->fd);
	*pool = (struct ring_pool){ .fd = -1 };
}

static struct ring_control *control_of(struct ring_pool *pool, uint32_t slot)
{
	while (arrlenu(pool->slots) <= slot)
		arrput(pool->slots, (struct pool_slot){ 0 });
	if (!pool->slots[slot].control) {
		void *page = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, pool->fd,
				  (off_t)pool_ring_offset(&pool->config, slot));

		pool->slots[slot].control = page == MAP_FAILED ? NULL : page;
	}
	return pool->slots[slot].control;
}

bool ring_pool_attach(struct ring_pool *pool, uint32_t slot, uint64_t owner,
		      struct ring_cursor *cursor)
{
	if (slot >= pool->config.slot_count || !control_of(pool, slot))
		return false;
	*cursor = (struct ring_cursor){ .control = control_of(pool, slot),
					.capacity = pool->config.ring_cells,
					.salt = owner };
	return true;
}

void ring_pool_make_ready(const struct ring_pool *pool, uint32_t slot, struct ring_cursor *cursor)
{
	const uint64_t used = cursor->position * sizeof(struct ring_cell);
	const uint64_t start = page_floor(MAX(used, cursor->ready_bytes));
	const uint64_t end =
		page_floor(MIN(used + MIN(used, READY_BYTES), pool_ring_size(&pool->config)));
	void *pages;

	if (used <= KEPT_BYTES || end < start + KEPT_BYTES)
		return;
	pages = mmap(NULL, end - start, PROT_READ, MAP_SHARED | MAP_POPULATE, pool->fd,
		     (off_t)(pool_ring_offset(&pool->config, slot) + start));
	if (pages != MAP_FAILED)
		munmap(pages, end - start);
	cursor->ready_bytes = end;
}

void ring_pool_release(struct ring_pool *pool, uint32_t slot, const struct ring_cursor *cursor)
{
	const uint64_t size = pool_ring_size(&pool->config);

	if (size > KEPT_BYTES &&
	    (cursor->damaged || cursor->position > KEPT_BYTES / sizeof(struct ring_cell)))
		fallocate(pool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)(pool_ring_offset(&pool->config, slot) + KEPT_BYTES),
			  (off_t)(size - KEPT_BYTES));
	pool->slots[slot].tenant = NULL;
	pool_release(pool->shared, slot, cursor->control);
}

static int oldest_first(const void *left, const void *right)
{
	return COMPARE(((const struct claim *)left)->owner, ((const struct claim *)right)->owner);
}

struct claim *ring_pool_find_unannounced(struct ring_pool *pool)
{
	/* Acquire pairs with the release in handover_attach: we see those owners and guards. */
	const uint32_t count =
		atomic_load_explicit(&pool->shared->unannounced, memory_order_acquire);
	struct claim *claims = NULL;

	for (uint32_t slot = 0; count != pool->unannounced_seen && slot < pool->config.slot_count;
	     slot++) {
		/* Relaxed, here and for the guard: a ring that is not set up yet is skipped, and
		 * its owner then raises the count, which brings us back. */
		const uint64_t owner =
			atomic_load_explicit(&pool->shared->owners[slot], memory_order_relaxed);

		if (pool_owner_pid(owner) > 0 && control_of(pool, slot) &&
		    !pool->slots[slot].tenant &&
		    atomic_load_explicit(&control_of(pool, slot)->guard, memory_order_relaxed) ==
			    owner)
			arrput(claims, ((struct claim){ owner, slot }));
	}
	pool->unannounced_seen = count;
	array_sort(claims, oldest_first);
	return claims;
}

void ring_pool_hear_of(struct ring_pool *pool, uint64_t owner)
{
	ring_pool_beat(pool);
	if (owner && (int32_t)(pool_owner_serial(owner) - pool->newest_heard) > 0)
		pool->newest_heard = pool_owner_serial(owner);
}

void ring_pool_end_round(struct ring_pool *pool)
{
	/*
	 * The serial is published a round late: a process that had ended before its hello was read
	 * keeps its ring until the next round. Relaxed: it only decides whether probes pause.
	 */
	atomic_store_explicit(&pool->shared->handled_serial, pool->heard_by_last_round,
			      memory_order_relaxed);
	pool->heard_by_last_round = pool->newest_heard;
}

void ring_pool_beat(struct ring_pool *pool)
{
	/* Relaxed: it publishes nothing. */
	atomic_fetch_add_explicit(&pool->shared->heartbeat, 1, memory_order_relaxed);
}

bool ring_pool_is_damaged(const struct ring_pool *pool)
{
	return pool->shared->guard != GUARD;
}

uint64_t ring_pool_lost_images(const struct ring_pool *pool)
{
	if (ring_pool_is_damaged(pool))
		return 0;
	/* Relaxed: a plain count. */
	return atomic_load_explicit(&pool->shared->lost_images, memory_order_relaxed);
}
