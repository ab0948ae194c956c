/* What the tree of heads remembers must be what Zydis would say each time. */
#include "collector/binary/elf_file.h"
#include "collector/binary/x86_64/shapes.h"
#include "collector/binary/x86_64/zydis.h"
#include "formats/base/containers.h"
#include "tests/support/seeded.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <unistd.h>

TestSuite(collector_shapes, .timeout = 120);

static bool agrees_with_zydis(struct x86_shapes *shapes, const uint8_t *code, size_t available)
{
	const struct x86_shape shape = x86_shapes_find(shapes, code, available);
	const size_t immediate_offset = shape.length - shape.immediate_size;
	ZydisDecodedInstruction decoded;
	bool is_rip_relative;

	if (!zydis_decode(code, available, &decoded))
		return !shape.length;
	is_rip_relative = decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM && !decoded.raw.modrm.mod &&
			  decoded.raw.disp.size && !(decoded.attributes & ZYDIS_ATTRIB_HAS_SIB);
	return shape.length == decoded.length &&
	       (shape.role == X86_ROLE_BRANCH || shape.role == X86_ROLE_CALL) ==
		       decoded.raw.imm[0].is_relative &&
	       (shape.role == X86_ROLE_ACCESS || shape.role == X86_ROLE_LOAD_ADDRESS) ==
		       is_rip_relative &&
	       (!decoded.raw.imm[0].size || decoded.raw.imm[0].offset == immediate_offset) &&
	       (!is_rip_relative || decoded.raw.disp.offset + 4U == immediate_offset);
}

/* From every byte, and not only where instructions start. Every seventh is cut short. */
static void expect_agreement(const uint8_t *bytes, size_t size)
{
	struct x86_shapes shapes = { 0 };
	size_t at = 0;

	while (at + ZYDIS_MAX_INSTRUCTION_LENGTH < size &&
	       agrees_with_zydis(&shapes, bytes + at,
				 at % 7 ? ZYDIS_MAX_INSTRUCTION_LENGTH : 1 + at % 11))
		at++;
	cr_expect_eq(at + ZYDIS_MAX_INSTRUCTION_LENGTH, size, "differs at %zu: %02x %02x %02x %02x",
		     at, bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]);
	cr_expect_gt(shapes.node_count, 100);
	x86_shapes_free(&shapes);
}

Test(collector_shapes, agree_with_zydis_on_a_real_program)
{
	const int fd = open("/proc/self/exe", O_RDONLY);
	struct elf_file file;
	const GElf_Shdr *text;

	cr_assert_eq(elf_file_open(&file, fd), 0);
	text = &elf_file_section(&file, ".text")->header;
	expect_agreement(file.bytes + text->sh_offset, text->sh_size);
	elf_file_close(&file);
	close(fd);
}

/* These fill the tree, and the frequent prefixes and escapes reach the rare encodings. */
Test(collector_shapes, agree_with_zydis_on_random_bytes)
{
	static const uint8_t frequent[] = { 0x0f, 0x0f, 0x38, 0x3a, 0x48, 0x62, 0x66,
					    0x67, 0x8f, 0xc4, 0xc5, 0xf0, 0xf3, 0x05 };
	uint8_t *bytes = NULL;
	uint64_t seed = 1;

	while (arrlen(bytes) < 2000000)
		arrput(bytes, seeded_below(&seed, 3)
				      ? (uint8_t)seeded_next(&seed)
				      : frequent[seeded_below(&seed, sizeof(frequent))]);
	expect_agreement(bytes, arrlenu(bytes));
	arrfree(bytes);
}
