/* Does for the probe what a loader would. Until that is done, no variable may be used. */
#include "probe/injected/start.h"

#include "probe/core/symbols.h"
#include "probe/preload/auxiliary_vector.h"
#include "shm/bootstrap.h"
#include "shm/os/sys.h"

#include <sys/mman.h>

enum {
	TAG_PACKED_RELOCATIONS = 36, /* DT_RELR, which older headers lack */
};

/* Those with a symbol are all weak, and stay 0. */
static bool relocate(uint64_t base, const Elf64_Dyn *dynamic)
{
	const Elf64_Rela *relocations = (const void *)(base + loader_tag(dynamic, DT_RELA));
	const uint64_t count = loader_tag(dynamic, DT_RELASZ) / sizeof(*relocations);

	for (const Elf64_Rela *next = relocations; next < relocations + count; next++)
		if (ELF64_R_TYPE(next->r_info) && !ELF64_R_SYM(next->r_info))
			*(uint64_t *)(base + next->r_offset) = base + (uint64_t)next->r_addend;
	return !loader_tag(dynamic, TAG_PACKED_RELOCATIONS);
}

/* The probe is linked with two segments, and the bootstrap has mapped the first. */
static bool load_data(uint64_t base, long fd, uint64_t page)
{
	const Elf64_Ehdr *header = (const void *)base;
	const Elf64_Phdr *segments = (const void *)(base + header->e_phoff);
	const Elf64_Phdr *data = NULL, *dynamic = NULL;
	uint64_t start, end;

	for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++)
		if (segment->p_type == PT_DYNAMIC)
			dynamic = segment;
		else if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
			data = segment;
	if (!data || !dynamic || data->p_vaddr + data->p_memsz > BOOTSTRAP_MAPPED_SIZE)
		return false;
	start = (base + data->p_vaddr) & -page;
	end = base + BOOTSTRAP_MAPPED_SIZE;
	return SYS(SYS_mmap, start, end - start, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) > 0 &&
	       SYS(SYS_pread64, fd, base + data->p_vaddr, data->p_filesz, data->p_offset) ==
		       (long)data->p_filesz &&
	       relocate(base, (const void *)(base + dynamic->p_vaddr));
}

void injected_load(uint64_t base, long fd, uint64_t *stack, uint64_t bootstrap, const char *path)
{
	char **arguments = (char **)stack + 1, **environment = arguments + *stack + 1;
	const uint64_t page = auxiliary_vector_page_size(environment);
	const bool is_loaded = load_data(base, fd, page);

	sys_close(fd);
	/* The vDSO gets its own page back. */
	SYS(SYS_madvise, bootstrap & -page, page, MADV_DONTNEED);
	if (is_loaded)
		injected_start(arguments, environment, path);
}
