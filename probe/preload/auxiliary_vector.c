#include "probe/preload/auxiliary_vector.h"

#include <unistd.h>

static int bytes_per_page;
uint64_t auxiliary_capabilities[2];

/* Not exported: the target keeps the C library's. */
int getpagesize(void)
{
	return bytes_per_page;
}

static const Elf64_auxv_t *find_vector(char **environment)
{
	/* The loader closes up the entries that it removes, which can leave several NULLs. */
	while (*environment)
		environment++;
	while (!*environment)
		environment++;
	return (const void *)environment;
}

uint64_t auxiliary_vector_page_size(char **environment)
{
	const Elf64_auxv_t *entry = find_vector(environment);

	while (entry->a_type != AT_PAGESZ)
		entry++;
	return entry->a_un.a_val;
}

struct auxiliary_values auxiliary_vector_read(char **environment)
{
	struct auxiliary_values values = { .exec_path = "" };

	for (const Elf64_auxv_t *entry = find_vector(environment); entry->a_type != AT_NULL;
	     entry++) {
		const uint64_t value = entry->a_un.a_val;

		if (entry->a_type == AT_PAGESZ)
			bytes_per_page = (int)value;
		else if (entry->a_type == AT_HWCAP || entry->a_type == AT_HWCAP2)
			auxiliary_capabilities[entry->a_type == AT_HWCAP2] = value;
		else if (entry->a_type == AT_EXECFN && value)
			values.exec_path = (const char *)value;
		else if (entry->a_type == AT_SYSINFO_EHDR)
			values.vdso = (const void *)value;
		else if (entry->a_type == AT_BASE)
			values.loader = value;
		else if (entry->a_type == AT_ENTRY)
			values.entry = value;
		else if (entry->a_type == AT_PHDR)
			values.segments = (const void *)value;
		else if (entry->a_type == AT_PHNUM)
			values.segment_count = value;
		else if (entry->a_type == AT_SECURE)
			values.is_privileged = value;
	}
	return values;
}
