#include "probe/preload/scratch.h"

#include "probe/core/signal_mask.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/arch.h"
#include "shm/os/sys.h"

#include <sys/mman.h>

enum {
	/* For threads that exec or load a library. A fork may inherit some as taken. */
	FOR_THREADS = 8,
};

static uint8_t *memory;
static _Atomic uint32_t taken; /* a bit for each of the threads'; sequentially consistent */

bool scratch_reserve(void)
{
	const long address =
		(long)memory
			?: SYS(SYS_mmap, NULL, (FOR_THREADS + MAX_VFORK_CHILDREN) * SCRATCH_SIZE,
			       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
			       -1, 0);

	if (address > 0)
		memory = (uint8_t *)address;
	return memory;
}

static struct scratch *scratch_at(size_t index)
{
	return (struct scratch *)(memory + index * SCRATCH_SIZE + SCRATCH_STACK_SIZE);
}

struct scratch *scratch_take(void)
{
	struct vfork_child *child;

	if (vfork_child_find(&child))
		return child ? scratch_at(FOR_THREADS + vfork_child_index(child)) : NULL;
	for (unsigned index = 0; index < FOR_THREADS; index++)
		if (!(atomic_fetch_or(&taken, 1U << index) & 1U << index))
			return scratch_at(index);
	return NULL;
}

void scratch_give_back(struct scratch *scratch)
{
	const size_t index = (size_t)((uint8_t *)scratch - memory) / SCRATCH_SIZE;

	if (index < FOR_THREADS)
		taken &= ~(1U << index);
}

void *scratch_room(struct scratch *scratch, size_t size)
{
	long address;

	if (size <= SCRATCH_SIZE - SCRATCH_STACK_SIZE - sizeof(*scratch))
		return scratch->room;
	if (size <= scratch->annex_size)
		return scratch->annex;
	if (sandbox_is_entered())
		return NULL;
	address = scratch->annex ? SYS(SYS_mremap, scratch->annex, scratch->annex_size, size,
				       MREMAP_MAYMOVE)
				 : SYS(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (address < 0)
		return NULL;
	scratch->annex = (void *)address;
	scratch->annex_size = size;
	return scratch->annex;
}

void scratch_run(struct scratch *scratch, void (*task)(void *context), void *context)
{
	uint64_t mask;

	if (sandbox_is_entered()) {
		task(context);
		return;
	}
	mask = signal_mask_set(UINT64_MAX);
	arch_call_on_stack(context, 0, task, scratch);
	signal_mask_set(mask);
}
