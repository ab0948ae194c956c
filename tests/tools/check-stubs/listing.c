#include "tests/tools/check-stubs/listing.h"

#include "formats/base/containers.h"
#include "formats/base/search.h"

#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	NOP = 0x90,
	/* So many no-ops after a piece put objdump in step for the next, whatever came before. */
	LONGEST_INSTRUCTION = 15,
};

bool is_among(const char *word, const char *list)
{
	const size_t length = strlen(word);

	for (const char *found = list; length && (found = strstr(found, word)); found++)
		if (found[-1] == ' ' && found[length] == ' ')
			return true;
	return false;
}

bool listed_is(const struct listed *instruction, const char *mnemonic, const char *operands)
{
	return !strcmp(instruction->mnemonic, mnemonic) && !strcmp(instruction->operands, operands);
}

const struct listed *listed_at(const struct listed *code, uint64_t address)
{
	const size_t index =
		partition_point(each, code, arrlenu(code), (int64_t)(each->address - address) < 0);

	return index < arrlenu(code) && code[index].address == address ? &code[index] : NULL;
}

static bool is_prefix(const char *word)
{
	return !strncmp(word, "rex", strlen("rex")) ||
	       is_among(word, " addr32 bnd cs data16 ds es fs gs lock notrack rep repnz repz ss ");
}

static void append(char *field, size_t size, const char *word)
{
	strncat(field, word, size - strlen(field) - 1);
}

/* As in "lock incl 0x10(%rip)   # 0x2a". `shift` turns objdump's addresses into the piece's. */
static void parse(char *text, uint64_t shift, struct listed *instruction)
{
	char *comment = strchr(text, '#'), *rest, *word, *rip;

	if (comment) {
		instruction->target = strtoull(comment + 1, NULL, 16) + shift;
		*comment = '\0';
	}
	for (word = strtok_r(text, " \n", &rest); word && is_prefix(word);
	     word = strtok_r(NULL, " \n", &rest))
		append(instruction->prefixes, sizeof(instruction->prefixes), word);
	if (!word)
		return;
	append(instruction->mnemonic, sizeof(instruction->mnemonic), word);
	instruction->is_direct_branch = *word == 'j' || !strncmp(word, "loop", strlen("loop")) ||
					is_among(word, " call xbegin ");
	word = strtok_r(NULL, " \n", &rest);
	instruction->is_direct_branch &= word && *word == '0';
	if (!word)
		return;
	if (instruction->is_direct_branch) {
		instruction->target = strtoull(word, NULL, 16) + shift;
		return;
	}
	if ((rip = strstr(word, "(%rip)"))) {
		char *distance = rip;

		while (distance > word && !strchr(",*:", distance[-1]))
			distance--;
		memmove(distance, rip, strlen(rip) + 1);
	}
	append(instruction->operands, sizeof(instruction->operands), word);
}

/* Returns its output. It reads the pieces from one file, each followed by no-ops. */
static FILE *start_objdump(const struct piece *pieces, pid_t *pid)
{
	static char *const command[] = {
		"objdump",	 "-Dzw",       "-bbinary", "--no-show-raw-insn",
		"-mi386:x86-64", "/dev/stdin", NULL
	};
	FILE *input = fdopen(memfd_create("pieces", MFD_CLOEXEC), "w");
	posix_spawn_file_actions_t actions;
	uint8_t gap[LONGEST_INSTRUCTION];
	int output[2];

	if (!input || pipe(output))
		err(2, "cannot run objdump");
	memset(gap, NOP, sizeof(gap));
	array_each(piece, pieces) {
		fwrite(piece->bytes, 1, piece->size, input);
		fwrite(gap, 1, sizeof(gap), input);
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	if (fflush(input) || posix_spawnp(pid, *command, &actions, NULL, command, environ))
		errx(2, "cannot run objdump");
	posix_spawn_file_actions_destroy(&actions);
	fclose(input);
	close(output[1]);
	return fdopen(output[0], "r");
}

void list_pieces(const struct piece *pieces, piece_handler *handler)
{
	struct listed *code = NULL;
	uint64_t piece_offset = 0;
	size_t number = 0;
	char line[256], *text;
	int status;
	pid_t pid;
	FILE *output = start_objdump(pieces, &pid);

	while (fgets(line, sizeof(line), output)) {
		const uint64_t offset = strtoull(line, &text, 16);
		uint64_t shift;

		if (strncmp(text, ":\t", 2) != 0 || offset < piece_offset ||
		    number == arrlenu(pieces))
			continue;
		shift = pieces[number].address - piece_offset;
		if (arrlen(code))
			arrlast(code).end = offset + shift;
		if (offset < piece_offset + pieces[number].size) {
			arrput(code, (struct listed){ .address = offset + shift });
			parse(text + 2, shift, &arrlast(code));
			continue;
		}
		handler(number, code);
		array_clear(code);
		piece_offset += pieces[number++].size + LONGEST_INSTRUCTION;
	}
	fclose(output);
	if (waitpid(pid, &status, 0) != pid || status || number != arrlenu(pieces))
		errx(2, "objdump listed only %zu of %zu pieces", number, arrlenu(pieces));
	arrfree(code);
}
