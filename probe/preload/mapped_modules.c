#include "probe/preload/mapped_modules.h"

#include "probe/core/following.h"
#include "probe/core/recorder.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/modules.h"
#include "probe/preload/restoring.h"
#include "probe/preload/scratch.h"
#include "probe/preload/target.h"
#include "shm/exec/elf_headers.h"
#include "shm/exec/notes.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static struct services_slot offered; /* zeros unless the probe was injected */

static void offer_services(const Elf64_Phdr *segment, uint64_t bias)
{
	const int32_t *distance = note_find(segment, (const void *)(bias + segment->p_vaddr),
					    "onset", NOTE_TYPE_SERVICES);

	if (distance)
		*(struct services_slot *)((uint64_t)distance + (uint64_t)*distance) = offered;
}

/* Code that the probe does not watch may make threads, and protect what is armed. */
static void expect_unseen_calls(void)
{
	restoring_stop();
	target_expect_thread();
}

/* A static PIE need not list its program headers, but they follow its ELF header. */
static uint64_t bias_of_program(const struct auxiliary_values *kernel)
{
	const Elf64_Ehdr *header = (const void *)page_floor((uint64_t)kernel->segments);

	for (size_t index = 0; index < kernel->segment_count; index++)
		if (kernel->segments[index].p_type == PT_PHDR)
			return (uint64_t)kernel->segments - kernel->segments[index].p_vaddr;
	return memcmp(header->e_ident, ELFMAG, SELFMAG) ? 0 : kernel->entry - header->e_entry;
}

void mapped_modules_start(const struct auxiliary_values *kernel, struct services_slot services)
{
	const uint64_t bias = kernel->segments ? bias_of_program(kernel) : 0;
	struct module_facts found[2] = { { .path = recorder_program_path(),
					   .name = kernel->exec_path,
					   .bias = bias,
					   .mapped_at = kernel->entry,
					   .has_own_calls = !kernel->loader } };
	size_t count = 1;

	offered = services;
	for (size_t index = 0; kernel->segments && index < kernel->segment_count; index++) {
		const Elf64_Phdr *segment = &kernel->segments[index];
		const char *text = (const char *)(bias + segment->p_vaddr);

		offer_services(segment, bias);
		if (segment->p_type == PT_INTERP && kernel->loader && count == 1)
			found[count++] = (struct module_facts){ .path = text,
								.name = text,
								.bias = kernel->loader,
								.mapped_at = kernel->loader,
								.is_libc = true,
								.has_own_calls = true };
	}
	if (!modules_add_mapped(found, count))
		expect_unseen_calls();
}

bool mapped_modules_may_load(const long *arguments)
{
	return offered.services && arguments[2] == (PROT_READ | PROT_WRITE) &&
	       (arguments[3] & (MAP_FIXED | MAP_ANONYMOUS | MAP_TYPE)) == (MAP_FIXED | MAP_PRIVATE);
}

struct new_mapping {
	uint64_t address, offset;
	int fd;
};

/* Whether the mapping is of a library's last segment. If so, it gives the library's bias. */
static bool completes_library(const struct new_mapping *mapping, uint64_t *bias)
{
	struct stat file = { 0 };
	struct elf_headers elf;
	Elf64_Phdr segment, last = { 0 };

	if (SYS(SYS_fstat, mapping->fd, &file) || !S_ISREG(file.st_mode) ||
	    !elf_headers_read(&elf, mapping->fd) || elf.machine != SYS_MACHINE)
		return false;
	while (elf_next_segment(&elf, &segment))
		if (segment.p_type == PT_LOAD && segment.p_filesz)
			last = segment;
	*bias = mapping->address - page_floor(last.p_vaddr);
	return last.p_flags & PF_W && page_floor(last.p_offset) == mapping->offset;
}

/* A static glibc loads a second one for its plugins, which stays as it is. */
static void expect_second_libc(void)
{
	expect_unseen_calls();
	follow_from_now(0);
	if (recorder_wants(POOL_RECORD_SYSTEM_CALLS))
		recorder_note(NOTE_SYSTEM_CALLS_UNSEEN, 1);
}

static void add_library(void *context)
{
	const struct new_mapping *mapping = context;
	const struct descriptor_path path = descriptor_path_of(mapping->fd);
	struct module_facts facts = { .path = path.text, .mapped_at = mapping->address };
	struct elf_headers elf;
	Elf64_Phdr segment;
	char name[PATH_MAX];
	long length;

	if (!completes_library(mapping, &facts.bias) || !elf_headers_read(&elf, mapping->fd))
		return;
	while (elf_next_segment(&elf, &segment))
		offer_services(&segment, facts.bias);
	length = SYS(SYS_readlinkat, AT_FDCWD, path.text, name, sizeof(name) - 1);
	name[length > 0 ? length : 0] = '\0';
	facts.name = name;
	if (module_is_libc(name) || is_glibc_loader(name))
		expect_second_libc();
	else
		modules_add_library(&facts);
}

void mapped_modules_see(uint64_t address, int fd, uint64_t offset)
{
	struct scratch *scratch = recorder_is_restricted() ? NULL : scratch_take();

	if (!scratch) {
		recorder_note(NOTE_DLOPEN_UNSEEN, 1);
		return;
	}
	scratch_run(scratch, add_library, &(struct new_mapping){ address, offset, fd });
	scratch_give_back(scratch);
}
