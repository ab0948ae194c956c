/* What the kernel tells a new program, read without the C library's getauxval. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct auxiliary_values {
	const char *exec_path;
	const Elf64_Ehdr *vdso;	    /* or NULL */
	const Elf64_Phdr *segments; /* the program's */
	size_t segment_count;
	uint64_t entry;
	uint64_t loader; /* where it is mapped; 0 in a static program, and under `ld.so PROGRAM` */
	bool is_privileged; /* as by setuid */
};

/* AT_HWCAP and AT_HWCAP2, once the vector is read. */
extern __attribute__((visibility("hidden"))) uint64_t auxiliary_capabilities[2];

/* `environment` is the initial one, which the vector follows. page_size() is 0 until this runs. */
struct auxiliary_values auxiliary_vector_read(char **environment);
/* It uses no variable. */
uint64_t auxiliary_vector_page_size(char **environment);
