#include "collector/prepared/prepared.h"

#include "formats/base/containers.h"
#include "formats/base/search.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
	/* Linkers put the headers and the build id this early. No machine has a smaller page. */
	HASHED_BYTES = 4096,
	SMALLEST_MAPPED_TABLES = 16 << 10,
	LARGEST_FOLIO = 2 << 20,
};

const char *skip_reason_code(enum skip_reason reason)
{
	/* These are keys in `show --json`, so they never change. */
	static const char *const texts[SKIP_REASON_COUNT] = {
		[SKIP_NO_UNWIND_ENTRY] = "no_unwind_entry",
		[SKIP_NOT_AN_ENTRY] = "cold_part",
		[SKIP_BRANCHED_INTO] = "branched_into",
		[SKIP_TOO_SMALL] = "too_small",
		[SKIP_NOT_MOVABLE] = "not_movable",
		[SKIP_IFUNC_RESOLVER] = "ifunc_resolver",
		[SKIP_NOT_DECODED] = "not_decoded",
		[SKIP_MAY_FAULT] = "may_fault",
		[SKIP_SELF_CHECKED] = "self_checked",
	};

	return texts[reason];
}

uint64_t prepared_checksum(const struct prepared_summary *summary, uint64_t offset)
{
	return XXH3_64bits_withSeed(summary, offsetof(struct prepared_summary, checksum), offset);
}

uint64_t prepared_headers_hash(int module_fd)
{
	/* The loader has read this much, so a cold run stays cold. */
	uint8_t head[HASHED_BYTES];
	const ssize_t size = pread(module_fd, head, sizeof(head), 0);

	return XXH3_64bits(head, size > 0 ? (size_t)size : 0);
}

/*
 * Each preparation is a fork, which takes time for every mapping of the modules before it. So small
 * tables get no mapping, and the others get one that the child need not copy. Sets errno.
 */
static void *load_tables(int fd, off_t offset, size_t size)
{
	void *tables;
	ssize_t got;

	if (size >= SMALLEST_MAPPED_TABLES) {
		tables = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, offset);
		if (tables == MAP_FAILED)
			return NULL;
		madvise(tables, size, MADV_DONTFORK);
		/* Tables that come back from the disk in large folios take far fewer faults. */
		if (size >= LARGEST_FOLIO)
			madvise(tables, size, MADV_HUGEPAGE);
		return tables;
	}
	tables = memory_zeroed(size + 1, 1); /* the last name ends, even if it is damaged */
	got = pread(fd, tables, size, offset);
	if (got == (ssize_t)size)
		return tables;
	free(tables);
	if (got >= 0)
		errno = EBADMSG;
	return NULL;
}

int prepared_open(struct prepared *prepared, int fd)
{
	struct prepared_summary *summary = &prepared->summary;
	struct stat file;
	off_t offset;
	void *tables;

	*prepared = (struct prepared){ 0 };
	if (fstat(fd, &file))
		return -errno;
	offset = file.st_size - (off_t)sizeof(*summary);
	if (offset < 0 || pread(fd, summary, sizeof(*summary), offset) != sizeof(*summary) ||
	    summary->checksum != prepared_checksum(summary, (uint64_t)offset))
		return -EBADMSG;
	prepared->inode = file.st_ino;
	if (summary->unarmable_reason)
		return 0;
	prepared->tables_size = (size_t)offset - summary->functions_offset;
	tables = load_tables(fd, (off_t)summary->functions_offset, prepared->tables_size);
	if (!tables)
		return -errno;
	prepared->functions = tables;
	prepared->skipped_names =
		(const uint32_t *)(prepared->functions + summary->layout.function_count);
	prepared->names = (const char *)(prepared->skipped_names + summary->skipped_name_count);
	return 0;
}

void prepared_close(struct prepared *prepared)
{
	if (prepared->tables_size < SMALLEST_MAPPED_TABLES)
		free((void *)prepared->functions);
	else if (prepared->functions)
		munmap((void *)prepared->functions, prepared->tables_size);
	prepared->functions = NULL;
}

int64_t prepared_find(const struct prepared *prepared, uint64_t address)
{
	const struct prepared_function *functions = prepared->functions;
	const size_t passed =
		partition_point(function, functions, prepared->summary.layout.function_count,
				function->address <= address);

	if (!passed || address - functions[passed - 1].address >= (functions[passed - 1].size ?: 1))
		return -1;
	return (int64_t)passed - 1;
}

const char *prepared_name(const struct prepared *prepared, const struct prepared_function *function)
{
	if (!function->name || function->name >= prepared->summary.names_size)
		return NULL;
	return prepared->names + function->name;
}
