/* x86-64 instructions as GNU objdump reads them. Nothing here knows how one is encoded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct listed {
	uint64_t address, end;
	uint64_t target; /* of a direct branch, or of an operand that is relative to rip */
	bool is_direct_branch;
	char prefixes[40], mnemonic[24];
	/* Without the target: "" for a direct branch, and "(%rip),%rax" for the other kind. */
	char operands[64];
};

/* Bytes that start with an instruction. */
struct piece {
	uint64_t address;
	const uint8_t *bytes;
	uint64_t size;
};

/* `code` is an array. Its last instruction ends past the piece if the piece cuts it. */
typedef void piece_handler(size_t number, const struct listed *code);

/* `pieces` is an array. Exits if objdump fails. */
void list_pieces(const struct piece *pieces, piece_handler *handler);

/* Whether `word` is among the words of `list`, each of which has a space on both sides. */
bool is_among(const char *word, const char *list);
bool listed_is(const struct listed *instruction, const char *mnemonic, const char *operands);
/* The one in an array that starts at this address, or NULL. */
const struct listed *listed_at(const struct listed *code, uint64_t address);
