/* What a module asks of the probe by using BTI, SVE, SME or Go. */
#include "probe/aarch64/a64.h"
#include "probe/core/clock.h"
#include "probe/preload/arch.h"
#include "probe/preload/auxiliary_vector.h"
#include "shm/aarch64/properties.h"

/* The kernel's values, which older headers lack. */
enum {
	CAPABILITY_SVE = 1 << 22,
	SECOND_CAPABILITY_BTI = 1 << 17,
	SECOND_CAPABILITY_SME = 1 << 23,
	PROTECTION_BTI = 0x10,
};

_Atomic uint8_t a64_vector_kinds;

static int protection_for(bool checks_branch_targets)
{
	return checks_branch_targets && auxiliary_capabilities[1] & SECOND_CAPABILITY_BTI
		       ? PROTECTION_BTI
		       : 0;
}

int arch_expect_module(uint32_t armed_flags)
{
	/* Sequentially consistent, and so before the module's stubs are mapped. */
	if (armed_flags & ARMED_HAS_SCALABLE_VECTORS)
		a64_vector_kinds =
			(auxiliary_capabilities[0] & CAPABILITY_SVE ? 1 << A64_HAS_SVE_BIT : 0) |
			(auxiliary_capabilities[1] & SECOND_CAPABILITY_SME ? 1 << A64_HAS_SME_BIT
									   : 0);
	/* Go takes a signal in the vDSO for one in its own call there, and finds no goroutine. */
	if (armed_flags & ARMED_HAS_GO)
		probe_clock_avoid_vdso();
	if (armed_flags & ARMED_FOR_SYSTEM_CALLS)
		a64_find_thread_ids();
	return protection_for(armed_flags & ARMED_CHECKS_BRANCH_TARGETS);
}

int arch_protection_of_library(uint64_t base)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)base;
	const Elf64_Phdr *segments;

	if (!base)
		return 0;
	segments = (const Elf64_Phdr *)(base + header->e_phoff);
	for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++)
		if (segment->p_type == PT_GNU_PROPERTY)
			return protection_for(a64_asks_for_bti(
				(const uint8_t *)(base + segment->p_vaddr), segment->p_filesz));
	return 0;
}
