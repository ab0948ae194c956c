/*
 * check-stubs MODULE [COPY|--system-calls]
 *
 * Checks every site and stub of an armed copy against GNU objdump, which shares no decoding with
 * the preparer. Without COPY it prepares one, by default for first calls. It exits with 1 if it
 * finds anything.
 */
#include "collector/binary/go_table.h"
#include "collector/binary/prepare.h"
#include "formats/base/containers.h"
#include "tests/tools/check-stubs/copy.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	SHOWN_BYTES = 16,
	JUMP_OPCODE = 0xe9,
	/* The probe moves the stubs when their place is taken. */
	SOME_DISTANCE = 0x1234000,
};

struct checked_copy copy;

static uint64_t file_size;

const Elf64_Phdr *segment_of(uint64_t address)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)copy.file;
	const Elf64_Phdr *segment = (const Elf64_Phdr *)(copy.file + header->e_phoff);

	for (int left = header->e_phnum; left; left--, segment++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
			return segment;
	return NULL;
}

uint64_t offset_of(uint64_t address)
{
	const Elf64_Phdr *segment = segment_of(address);

	if (!segment || !(segment->p_flags & PF_X))
		errx(1, "%s+%#" PRIx64 " is not code", copy.path, address);
	return address - segment->p_vaddr + segment->p_offset;
}

bool report(const struct checked_site *site, const char *format, ...)
{
	const uint64_t offset = offset_of(site->record->address);
	va_list arguments;

	printf("%s+%#" PRIx32 " (", copy.path, site->record->address);
	for (uint64_t at = offset; at < offset + SHOWN_BYTES && at < file_size; at++)
		printf("%02x", copy.file[at]);
	printf("): ");
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	copy.finding_count++;
	return false;
}

/* The mapping is private and writable. */
static uint8_t *map_whole(int fd, const char *path, uint64_t *size)
{
	uint8_t *bytes;

	*size = (uint64_t)lseek(fd, 0, SEEK_END);
	bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		err(2, "%s", path);
	return bytes;
}

/* Takes each jump out of the copy, which must leave the module's own file. */
static void check_jumps(uint8_t *armed)
{
	array_each(site, copy.sites) {
		const struct armed_site *record = site->record;
		const uint64_t offset = offset_of(record->address);
		const int32_t distance = (int32_t)(copy.layout->stubs.address + record->stub +
						   record->landing - record->address - JUMP_SIZE);

		if (memcmp(record->original, copy.file + offset, JUMP_SIZE) != 0)
			report(site, "restoring it would not give the original");
		/* The function's jump has been checked, and its stub leads to this guard's. */
		if (!site->function && function_site_at(record->address))
			continue;
		if (armed[offset] != JUMP_OPCODE ||
		    memcmp(armed + offset + 1, &distance, sizeof(distance)) != 0)
			report(site, "it has no jump to its stub");
		memcpy(armed + offset, copy.file + offset, JUMP_SIZE);
	}
	for (uint64_t offset = 0; offset < file_size; offset++)
		if (armed[offset] != copy.file[offset]) {
			printf("%s: the copy differs at offset %#" PRIx64 ", which is no site\n",
			       copy.path, offset);
			copy.finding_count++;
			return;
		}
}

static int prepare_copy(uint32_t contents, int module_fd)
{
	const int fd = memfd_create("copy", MFD_CLOEXEC);
	_Atomic uint32_t percent;

	if (prepare_module(module_fd, copy.path, contents, fd, &percent))
		errx(2, "cannot prepare %s", copy.path);
	return fd;
}

static void find_go_sites(int module_fd)
{
	struct elf_file file;
	struct go_frame frame;
	struct go_table table = { 0 };

	if (!elf_file_open(&file, module_fd))
		table = go_table_find(&file);
	array_each(site, copy.sites)
		site->is_go = go_table_frame_at(&table, site->record->address, &frame);
	elf_file_close(&file);
}

int main(int count, char **arguments)
{
	struct prepared prepared;
	uint64_t copy_size;
	int module_fd, copy_fd;
	uint8_t *armed;

	if (count != 2 && count != 3)
		errx(2, "usage: check-stubs MODULE [COPY|--system-calls]");
	copy.path = arguments[1];
	module_fd = open(copy.path, O_RDONLY | O_CLOEXEC);
	copy.file = map_whole(module_fd, copy.path, &file_size);
	copy_fd = count == 2 ? prepare_copy(COPY_FIRST_CALLS, module_fd)
		  : !strcmp(arguments[2], "--system-calls")
			  ? prepare_copy(COPY_SYSTEM_CALLS, module_fd)
			  : open(arguments[2], O_RDONLY | O_CLOEXEC);
	copy.layout = &prepared.summary.layout;
	if (prepared_open(&prepared, copy_fd) || !copy.layout->stubs.size)
		errx(2, "%s has no armed copy", copy.path);
	armed = map_whole(copy_fd, copy.path, &copy_size);
	copy.stubs = armed + copy.layout->stubs.offset;
	for (uint32_t index = 0; index < copy.layout->function_count + copy.layout->guard_count;
	     index++)
		arrput(copy.sites, ((struct checked_site){
					   .record = (const struct armed_site *)copy.stubs + index,
					   .function = index < copy.layout->function_count
							       ? &prepared.functions[index]
							       : NULL }));
	find_go_sites(module_fd);
	check_jumps(armed);
	check_sites();
	check_stubs(0);
	if (!copy.finding_count)
		check_stubs(SOME_DISTANCE);
	printf("%" PRIu32 " functions, %" PRIu32 " guards, %" PRIu64 " instructions, %" PRIu64
	       " branches, %" PRIu64 " findings\n",
	       copy.layout->function_count, copy.layout->guard_count, copy.instruction_count,
	       copy.branch_count, copy.finding_count);
	return copy.finding_count != 0;
}
