#include "collector/binary/go_table.h"

#include "formats/base/bytes.h"

#include <sys/param.h>

#define MAGIC_OF_1_16 UINT32_C(0xfffffffa)
#define MAGIC_OF_1_18 UINT32_C(0xfffffff0)
#define MAGIC_OF_1_20 UINT32_C(0xfffffff1)

enum {
	WORD = 8,
	/* Bytes of the header. */
	HEADER_INSTRUCTION_UNIT = 6,
	HEADER_WORD_SIZE = 7,
	HEADER_COUNT = 8,
	HEADER_OFFSETS_IN_1_16 = 24,
	HEADER_OFFSETS = 32,
	HEADER_SIZE = 72,
	/* Words of the runtime's description of a module, which starts with the table's address. */
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_WORDS,
	NAMES_FOLLOW_WITHIN = 256,
	/* Bytes of a function's record, after its entry. */
	RECORD_NAME = 0,
	RECORD_RECOVERY = 8,
	RECORD_FRAME_SIZES = 12,
	RECORD_FLAGS_BEFORE_1_20 = 33,
	RECORD_FLAGS = 37,
	RECORD_SIZE = 40,
	FLAG_TOP_FRAME = 1 << 0,
	FLAG_SWITCHES_STACK = 1 << 1,
};

/* The offsets in the header, in their order. */
enum part {
	PART_NAMES,
	PART_UNITS,
	PART_FILES,
	PART_VALUES,
	PART_FUNCTIONS,
	PART_COUNT,
};

static uint32_t u32_at(const uint8_t *bytes)
{
	uint32_t number;

	memcpy(&number, bytes, sizeof(number));
	return number;
}

/* The index pairs each entry with the offset of its record. Go 1.16 has whole addresses there. */
static uint64_t field_size(const struct go_table *table)
{
	return table->magic == MAGIC_OF_1_16 ? WORD : sizeof(uint32_t);
}

static uint64_t index_field(const struct go_table *table, uint64_t number)
{
	const uint8_t *field = table->bytes + table->functions + number * field_size(table);

	return field_size(table) == WORD ? bytes_u64_at(field) : u32_at(field);
}

/* The one after the last is the end of the code. */
static uint64_t entry_of(const struct go_table *table, uint32_t index)
{
	return table->text + index_field(table, 2 * (uint64_t)index);
}

/* NULL if it lies outside. */
static const uint8_t *record_of(const struct go_table *table, uint32_t index)
{
	const uint64_t offset = index_field(table, 2 * (uint64_t)index + 1);
	const uint64_t room = table->size - table->functions;

	return offset < room && room - offset >= field_size(table) + RECORD_SIZE
		       ? table->bytes + table->functions + offset + field_size(table)
		       : NULL;
}

static bool has_sound_index(const struct go_table *table, const struct elf_file *file)
{
	uint64_t code_size;

	if ((table->size - table->functions) / field_size(table) <= 2 * (uint64_t)table->count)
		return false;
	for (uint32_t index = 0; index < table->count; index++)
		if (entry_of(table, index) > entry_of(table, index + 1))
			return false;
	return elf_file_at(file, entry_of(table, 0), &code_size) &&
	       entry_of(table, table->count) - entry_of(table, 0) <= code_size;
}

/* `module` may be the runtime's description of this module. */
static bool read_header(struct go_table *table, const struct elf_file *file, const uint8_t *module)
{
	const uint64_t address = bytes_u64_at(module);
	uint64_t parts[PART_COUNT];
	const uint8_t *last_name_end;

	table->bytes = elf_file_at(file, address, &table->size);
	if (table->size < HEADER_SIZE || table->bytes[HEADER_WORD_SIZE] != WORD)
		return false;
	table->magic = u32_at(table->bytes);
	if (table->magic != MAGIC_OF_1_16 && table->magic != MAGIC_OF_1_18 &&
	    table->magic != MAGIC_OF_1_20)
		return false;
	memcpy(parts,
	       table->bytes +
		       (table->magic == MAGIC_OF_1_16 ? HEADER_OFFSETS_IN_1_16 : HEADER_OFFSETS),
	       sizeof(parts));
	for (int part = 0; part < PART_COUNT; part++)
		if (parts[part] >= table->size || (part && parts[part] < parts[part - 1]))
			return false;
	table->count = u32_at(table->bytes + HEADER_COUNT);
	table->instruction_unit = table->bytes[HEADER_INSTRUCTION_UNIT];
	table->text = table->magic == MAGIC_OF_1_16 ? 0 : bytes_u64_at(module + MODULE_TEXT * WORD);
	table->names = parts[PART_NAMES];
	table->values = parts[PART_VALUES];
	table->functions = parts[PART_FUNCTIONS];
	last_name_end = memrchr(table->bytes + table->names, 0, parts[PART_UNITS] - table->names);
	table->names_size =
		last_name_end ? (uint64_t)(last_name_end - table->bytes) - table->names : 0;
	return bytes_u64_at(module + MODULE_NAMES * WORD) == address + table->names &&
	       table->count && table->instruction_unit;
}

/*
 * Neither a section's name nor the magic number would do: linkers merge the section away, and a
 * program may carry another as data. And since Go 1.26 only the description says where the code is.
 */
static bool find_module(struct go_table *table, const struct elf_file *file, const uint8_t *data,
			uint64_t size)
{
	for (uint64_t at = 0; at + MODULE_WORDS * WORD <= size; at += WORD) {
		const uint64_t to_names =
			bytes_u64_at(data + at + MODULE_NAMES * WORD) - bytes_u64_at(data + at);

		if (to_names && to_names <= NAMES_FOLLOW_WITHIN &&
		    read_header(table, file, data + at))
			return true;
	}
	return false;
}

/* Some linkers leave zeros where the loader will put an address. */
static bool find_relocated_module(struct go_table *table, const struct elf_file *file,
				  uint64_t address, const uint8_t *data, uint64_t size)
{
	Elf64_Rela *relocations = elf_file_relocations(file);
	uint8_t *copy = NULL;
	bool is_found;

	bytes_put(&copy, data, size);
	array_each(relocation, relocations) {
		const uint64_t at = relocation->r_offset - address;

		if (!ELF64_R_SYM(relocation->r_info) && at < size && size - at >= WORD)
			memcpy(copy + at, &relocation->r_addend, WORD);
	}
	is_found = find_module(table, file, copy, size);
	arrfree(copy);
	arrfree(relocations);
	return is_found;
}

/* The bytes of a writable segment, from its first whole word on. */
static const uint8_t *data_of(const struct elf_file *file, const GElf_Phdr *segment, uint64_t *size)
{
	*size = 0;
	return segment->p_type == PT_LOAD && segment->p_flags & PF_W
		       ? elf_file_at(file, roundup(segment->p_vaddr, WORD), size)
		       : NULL;
}

bool go_is_in(const struct elf_file *file)
{
	static const char build_information[] = "\xff Go buildinf:";
	uint64_t size;

	if (file->sections)
		return elf_file_section(file, ".go.buildinfo") ||
		       elf_file_section(file, ".gopclntab") ||
		       elf_file_section(file, ".note.go.buildid");
	array_each(segment, file->segments) {
		const uint8_t *data = data_of(file, segment, &size);

		if (data && memmem(data, size, build_information, strlen(build_information)))
			return true;
	}
	return false;
}

struct go_table go_table_find(const struct elf_file *file)
{
	struct go_table table = { 0 };

	if (file->header.e_ident[EI_CLASS] != ELFCLASS64 || !go_is_in(file))
		return table;
	for (int is_relocated = 0; is_relocated <= 1; is_relocated++) {
		array_each(segment, file->segments) {
			uint64_t size;
			const uint8_t *data = data_of(file, segment, &size);

			if (data &&
			    (is_relocated ? find_relocated_module(&table, file,
								  roundup(segment->p_vaddr, WORD),
								  data, size)
					  : find_module(&table, file, data, size)))
				return has_sound_index(&table, file) ? table
								     : (struct go_table){ 0 };
		}
	}
	return (struct go_table){ 0 };
}

/*
 * Follows a function's frame sizes up to `limit` bytes from its entry, or to its end. Each step is
 * a change of the size, with the sign in the lowest bit, and the length of code for which that
 * holds. Returns the end of the last step, which is 0 for a function without any.
 */
static uint64_t follow_frame_sizes(const struct go_table *table, const uint8_t *record,
				   uint64_t limit, uint32_t *frame_size)
{
	const uint64_t room = table->functions - table->values;
	const uint64_t offset = record ? MIN(u32_at(record + RECORD_FRAME_SIZES), room) : 0;
	struct byte_reader steps = { table->bytes + table->values + offset, room - offset, false };
	uint64_t reached = 0;

	*frame_size = UINT32_MAX;
	while (offset && reached < limit) {
		const uint32_t change = (uint32_t)bytes_take_number(&steps);
		const uint32_t length = change ? (uint32_t)bytes_take_number(&steps) : 0;

		if (!length)
			break;
		*frame_size += change & 1 ? ~(change >> 1) : change >> 1;
		reached += (uint64_t)length * table->instruction_unit;
	}
	return reached;
}

struct go_function go_table_function(const struct go_table *table, uint32_t index)
{
	const uint8_t *record = record_of(table, index);
	const uint64_t start = entry_of(table, index), room = entry_of(table, index + 1) - start;
	const uint32_t name = record ? u32_at(record + RECORD_NAME) : UINT32_MAX;
	const uint32_t recovery = record ? u32_at(record + RECORD_RECOVERY) : 0;
	uint32_t frame_size;
	const uint64_t size = follow_frame_sizes(table, record, room, &frame_size);

	return (struct go_function){
		.range = { start, start + (size ? MIN(size, room) : room) },
		.name = name < table->names_size && table->bytes[table->names + name]
				? (const char *)table->bytes + table->names + name
				: NULL,
		.is_go = size != 0,
		.recovery = recovery ? start + recovery : 0,
	};
}

bool go_table_frame_at(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
	uint32_t low = 0, high = table->count;
	const uint8_t *record;
	uint64_t into;

	if (!table->count || address < entry_of(table, 0) || address >= entry_of(table, high))
		return false;
	while (high - low > 1) {
		const uint32_t middle = low + (high - low) / 2;

		*(entry_of(table, middle) <= address ? &low : &high) = middle;
	}
	record = record_of(table, low);
	into = address - entry_of(table, low);
	if (follow_frame_sizes(table, record, into + 1, &frame->size) <= into)
		return false;
	frame->is_outermost =
		record[table->magic == MAGIC_OF_1_20 ? RECORD_FLAGS : RECORD_FLAGS_BEFORE_1_20] &
		(FLAG_TOP_FRAME | FLAG_SWITCHES_STACK);
	return true;
}
