/*
 * A prepared module, as it lies in the cache:
 *
 *   | armed copy of the ELF file | sites and stubs | functions | skipped | names | summary |
 *
 * A module that cannot be armed has only the summary, so that it is not analysed again. One with
 * compiled probes has no copy and no stubs, and lists every function that has a symbol.
 */
#pragma once

#include "collector/prepared/debug_file.h"
#include "shm/armed_copy.h"

#include <stdbool.h>

/* Why a function is not armed. */
enum skip_reason {
	SKIP_NO_UNWIND_ENTRY,
	SKIP_NOT_AN_ENTRY,
	SKIP_BRANCHED_INTO,
	SKIP_TOO_SMALL,
	SKIP_NOT_MOVABLE,
	SKIP_IFUNC_RESOLVER,
	SKIP_NOT_DECODED,
	SKIP_MAY_FAULT,
	SKIP_SELF_CHECKED,
	SKIP_REASON_COUNT,
	SKIP_NONE = SKIP_REASON_COUNT,
};

/* Why a whole module is not. */
enum unarmable_reason {
	UNARMABLE_NONE,
	UNARMABLE_MALFORMED,
	UNARMABLE_OTHER_MACHINE,
	UNARMABLE_TEXT_RELOCATIONS,
	UNARMABLE_WRITABLE_TEXT,
	UNARMABLE_TOO_LARGE,
	UNARMABLE_GO,
	UNARMABLE_SELF_CHECKING,
	UNARMABLE_NOTHING_TO_ARM,
	UNARMABLE_COUNT,
};

const char *skip_reason_code(enum skip_reason reason);

/* Sorted by address. In an armed copy, function n has site n. */
struct prepared_function {
	uint64_t address;
	uint32_t size;
	uint32_t name; /* offset into the names, where 0 is the empty one */
};

struct prepared_summary {
	struct armed_layout layout;
	struct debug_reference debug;
	uint64_t debug_stamp;  /* debug_file_stamp when the names were read */
	uint64_t headers_hash; /* prepared_headers_hash of the module */
	uint64_t functions_offset;
	uint64_t names_size;
	uint64_t code_hash;
	uint64_t code_size;
	uint64_t code_bytes, covered_bytes; /* these and the flags are as in struct coverage */
	uint32_t coverage_flags;
	uint32_t skipped_name_count;
	uint32_t skipped[SKIP_REASON_COUNT];
	uint32_t unarmable_reason;
	uint16_t has_compiled_probes;
	uint16_t has_own_recorder;
	uint64_t checksum; /* of the above, seeded with the summary's offset */
};

struct prepared {
	struct prepared_summary summary;
	uint64_t inode;
	const struct prepared_function *functions;
	const uint32_t *skipped_names; /* as in struct coverage */
	const char *names;
	size_t tables_size;
};

uint64_t prepared_checksum(const struct prepared_summary *summary, uint64_t offset);

/*
 * Of a module's first bytes, with its headers and build id. In a read-only image with fixed times,
 * a rebuilt file can have the same file_identity, and only this tells the two apart.
 */
uint64_t prepared_headers_hash(int module_fd);

/*
 * Loads the tables, for this process and not its children, and does not keep `fd`. Gives -EBADMSG
 * for a file that is not whole.
 */
int prepared_open(struct prepared *prepared, int fd);
void prepared_close(struct prepared *prepared);

/* The index of the function that starts at `address` or holds it, or -1. */
int64_t prepared_find(const struct prepared *prepared, uint64_t address);

/* NULL for a function without one. */
const char *prepared_name(const struct prepared *prepared,
			  const struct prepared_function *function);
