#include "collector/injection/diversion.h"

#include "collector/injection/arch.h"
#include "shm/os/page.h"
#include "shm/os/sys.h"

#include <elf.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	MAX_AUXILIARY_VALUES = 64,
	/* The bootstrap pushes a word. */
	STACK_MARGIN = 16,
};

/* Where the bootstrap goes in a vDSO, or 0. Each process of a kernel has the same as this one. */
static uint64_t find_place(const Elf64_Ehdr *vdso, size_t size)
{
	const Elf64_Phdr *segments = (const void *)((const char *)vdso + vdso->e_phoff);
	const uint64_t place =
		page_ceiling(vdso->e_shoff + (uint64_t)vdso->e_shnum * vdso->e_shentsize) - size;

	/* At worst it covers the last section headers, until the probe has started. */
	for (const Elf64_Phdr *segment = segments; segment < segments + vdso->e_phnum; segment++)
		if (!vdso->e_shoff || segment->p_offset + segment->p_filesz > place)
			return 0;
	return place;
}

/* 0 if it has none. /proc may be another pid namespace's, so the tracee's own memory confirms it.
 */
static uint64_t find_vdso(int pid, const Elf64_Ehdr *own)
{
	Elf64_auxv_t values[MAX_AUXILIARY_VALUES] = { 0 };
	char path[sizeof("/proc/2147483647/auxv")];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/auxv", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	SYS(SYS_read, fd, values, sizeof(values) - sizeof(*values));
	sys_close(fd);
	for (const Elf64_auxv_t *value = values; value->a_type; value++)
		if (value->a_type == AT_SYSINFO_EHDR &&
		    (uint64_t)ptrace(PTRACE_PEEKTEXT, pid,
				     value->a_un.a_val + offsetof(Elf64_Ehdr, e_shoff),
				     NULL) == own->e_shoff)
			return value->a_un.a_val;
	return 0;
}

/* Unlike /proc/PID/mem, this writes code under any kernel's policy, and cleans its caches. */
static bool write_words(int pid, uint64_t address, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at,
		       size - at < sizeof(word) ? size - at : sizeof(word));
		if (ptrace(PTRACE_POKETEXT, pid, address + at, word))
			return false;
	}
	return true;
}

bool diversion_make(int pid, const char *probe_path)
{
	const Elf64_Ehdr *own_vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	const size_t size = (uintptr_t)bootstrap_end - (uintptr_t)bootstrap_code;
	const size_t path_size = strlen(probe_path) + 1;
	const uint64_t place = own_vdso ? find_place(own_vdso, size) : 0;
	const uint64_t vdso = place ? find_vdso(pid, own_vdso) : 0;
	struct user_regs_struct registers;
	struct iovec set = { &registers, sizeof(registers) };
	uint64_t path;

	/* A 32-bit program has a smaller set. */
	if (!vdso || ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &set) ||
	    set.iov_len != sizeof(registers))
		return false;
	path = (registers_stack_pointer(&registers) - STACK_MARGIN - path_size) & -sizeof(uint64_t);
	registers_aim(&registers, vdso + place, path);
	return write_words(pid, path, probe_path, path_size) &&
	       write_words(pid, vdso + place, bootstrap_code, size) &&
	       !ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &set);
}
