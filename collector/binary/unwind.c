#include "collector/binary/unwind.h"

#include "collector/binary/arch.h"
#include "formats/base/bytes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/param.h>

enum {
	FORMAT_MASK = 0x0f,
	BASE_MASK = 0x70,
};

/* Reads a value in one of the fixed-size DW_EH_PE formats, which are all that linkers write. */
static uint64_t take_encoded(struct byte_reader *reader, uint8_t encoding)
{
	const unsigned format = encoding & FORMAT_MASK;
	const size_t size = format == DW_EH_PE_udata4 || format == DW_EH_PE_sdata4 ? 4 : 8;
	const uint8_t *bytes = bytes_take(reader, size);
	uint64_t value = 0;

	if (size == 8 && format != DW_EH_PE_absptr && format != DW_EH_PE_udata8 &&
	    format != DW_EH_PE_sdata8)
		reader->failed = true;
	if (bytes)
		memcpy(&value, bytes, size);
	return format == DW_EH_PE_sdata4 ? (uint64_t)(int32_t)value : value;
}

/* `place` is the address of the value itself. */
static uint64_t take_address(struct byte_reader *reader, uint8_t encoding, uint64_t place)
{
	const unsigned base = encoding & BASE_MASK;

	reader->failed |= base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel;
	return take_encoded(reader, encoding) + (base == DW_EH_PE_pcrel ? place : 0);
}

static uint8_t take_byte(struct byte_reader *reader)
{
	const uint8_t *byte = bytes_take(reader, 1);

	return byte ? *byte : DW_EH_PE_omit;
}

/* How a CIE's entries store addresses. libdw leaves the augmentation data to its caller. */
static uint8_t address_encoding(const Dwarf_CIE *cie, uint8_t *of_exception_table)
{
	struct byte_reader data = { .next = cie->augmentation_data,
				    .remaining = cie->augmentation_data_size };
	uint8_t encoding = DW_EH_PE_absptr;

	*of_exception_table = DW_EH_PE_omit;
	if (cie->augmentation[0] != 'z')
		return cie->augmentation[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;
	for (const char *letter = cie->augmentation + 1; *letter && !data.failed; letter++) {
		if (*letter == 'R')
			encoding = take_byte(&data);
		else if (*letter == 'P')
			take_encoded(&data, take_byte(&data));
		else if (*letter == 'L')
			*of_exception_table = take_byte(&data);
	}
	return data.failed ? DW_EH_PE_omit : encoding;
}

/* `bytes` are an entry's after its range, and lie at `place`. 0 if it has none. */
static uint64_t exception_table_of(struct byte_reader bytes, uint8_t encoding, uint64_t place)
{
	const size_t size = bytes.remaining;
	struct byte_reader raw;
	uint64_t address;

	if (encoding == DW_EH_PE_omit)
		return 0;
	bytes_take_number(&bytes);
	raw = bytes;
	address = take_address(&bytes, encoding, place + size - raw.remaining);
	return !bytes.failed && take_encoded(&raw, encoding) ? address : 0;
}

static uint64_t take_offset(struct byte_reader *reader, uint8_t encoding)
{
	return encoding == DW_EH_PE_uleb128 ? bytes_take_number(reader)
					    : take_encoded(reader, encoding);
}

/* The table has the layout that the personality routines of gcc, LLVM and Rust share. */
void unwind_list_landing_pads(const struct elf_file *file, const struct unwind_entry *entry,
			      uint64_t **pads)
{
	const uint64_t size = entry->range.end - entry->range.start;
	uint64_t available = 0, base = entry->range.start, length;
	struct byte_reader table = { 0 };
	uint8_t encoding;

	array_clear(*pads);
	if (!entry->exception_table ||
	    !(table.next = elf_file_at(file, entry->exception_table, &available)))
		return;
	table.remaining = available;
	if ((encoding = take_byte(&table)) != DW_EH_PE_omit)
		base = take_address(&table, encoding, entry->exception_table + 1);
	if (take_byte(&table) != DW_EH_PE_omit)
		bytes_take_number(&table); /* where the types are */
	encoding = take_byte(&table);
	length = bytes_take_number(&table);
	table.remaining = MIN(table.remaining, length);
	/* With a section for each basic block, the length also takes in the other blocks' tables.
	 */
	for (uint64_t left = size; left && table.remaining; left--) {
		const uint64_t start = take_offset(&table, encoding);
		const uint64_t covered = take_offset(&table, encoding);
		const uint64_t pad = take_offset(&table, encoding);

		bytes_take_number(&table); /* the action */
		if (table.failed || start > size || covered > size - start)
			return;
		if (pad)
			arrput(*pads, base + pad);
	}
}

static Elf_Data find_table(const struct elf_file *file, uint64_t *address)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	const GElf_Phdr *index = elf_file_segment(file, PT_GNU_EH_FRAME);
	Elf_Data table = { .d_type = ELF_T_BYTE, .d_version = EV_CURRENT };
	uint64_t available = 0;

	*address = section ? section->header.sh_addr : 0;
	if (!section && index) {
		/* Four bytes, of which the second is an encoding, and then the table's address. */
		struct byte_reader header = { .next = elf_file_at(file, index->p_vaddr,
								  &available) };
		const uint8_t *encodings;

		header.remaining = available;
		encodings = bytes_take(&header, 4);
		*address = encodings ? take_address(&header, encodings[1], index->p_vaddr + 4) : 0;
	}
	if (*address)
		table.d_buf = elf_file_at(file, *address, &available);
	if (table.d_buf)
		table.d_size = section && section->header.sh_size < available
				       ? section->header.sh_size
				       : available;
	return table;
}

static bool starts_like_a_function(const struct arch *arch, Dwarf_CFI *rules, uint64_t address)
{
	bool is_signal_frame = true, matches;
	Dwarf_Frame *frame;
	Dwarf_Op *rule;
	size_t length;

	if (!rules || dwarf_cfi_addrframe(rules, address, &frame))
		return false;
	dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	matches = !is_signal_frame && !dwarf_frame_cfa(frame, &rule, &length) && length == 1 &&
		  rule->atom == DW_OP_bregx && rule->number == arch->stack_register &&
		  rule->number2 == arch->entry_frame_offset;
	free(frame);
	return matches;
}

/* `bytes` are an entry's after its range. Nearly all begin by moving on to a later address. */
static bool starts_unchanged(struct byte_reader bytes, bool has_augmentation)
{
	uint8_t first;

	if (has_augmentation)
		bytes_take(&bytes, bytes_take_number(&bytes));
	do
		first = bytes.remaining ? take_byte(&bytes) : DW_CFA_advance_loc + 1;
	while (first == DW_CFA_nop);
	return !bytes.failed && first > DW_CFA_advance_loc && first < DW_CFA_offset;
}

static int compare_entries(const void *left, const void *right)
{
	const struct unwind_entry *a = left, *b = right;

	return COMPARE(a->range.start, b->range.start) ?: COMPARE(b->range.end, a->range.end);
}

struct unwind_entry *unwind_ranges_read(const struct elf_file *file)
{
	struct cie {
		Dwarf_Off key;
		uint8_t encoding, exception_encoding;
		bool has_augmentation;
	} *cies = NULL;
	struct unwind_entry *entries = NULL;
	uint64_t table_address;
	Elf_Data table = find_table(file, &table_address);
	Dwarf_CFI_Entry record;

	for (Dwarf_Off offset = 0, next = 0;
	     table.d_buf &&
	     !dwarf_next_cfi(file->header.e_ident, &table, true, offset, &next, &record);
	     offset = next) {
		struct byte_reader bytes = { 0 };
		struct unwind_entry entry = { 0 };
		const struct cie *cie;

		if (dwarf_cfi_cie_p(&record)) {
			struct cie added = { offset,
					     .has_augmentation = *record.cie.augmentation == 'z' };

			added.encoding = address_encoding(&record.cie, &added.exception_encoding);
			hmputs(cies, added);
			continue;
		}
		cie = hmgetp_null(cies, record.fde.CIE_pointer);
		if (!cie)
			continue;
		bytes.next = record.fde.start;
		bytes.remaining = (size_t)(record.fde.end - record.fde.start);
		entry.range.start = take_address(
			&bytes, cie->encoding,
			table_address + (uint64_t)(bytes.next - (uint8_t *)table.d_buf));
		entry.range.end = entry.range.start + take_encoded(&bytes, cie->encoding);
		if (bytes.failed || entry.range.end <= entry.range.start)
			continue;
		entry.exception_table = exception_table_of(
			bytes, cie->exception_encoding,
			table_address + (uint64_t)(bytes.next - (uint8_t *)table.d_buf));
		if (starts_unchanged(bytes, cie->has_augmentation))
			entry.unchanged_cie = (uint32_t)(cie - cies) + 1;
		arrput(entries, entry);
	}
	hmfree(cies);
	array_sort(entries, compare_entries);
	return entries;
}

/*
 * libdw is slow, so once it has found that a CIE starts like a function, that holds for the entries
 * that change nothing. Where entries overlap it may answer for the other, so those are not trusted.
 */
static void judge_starts(const struct arch *arch, Dwarf_CFI *rules, struct unwind_entry *entries)
{
	bool *is_function_cie = NULL;
	uint64_t reached = 0;

	array_each(entry, entries) {
		const bool overlaps =
			entry->range.start < reached ||
			(entry < &arrlast(entries) && entry[1].range.start < entry->range.end);
		const uint32_t cie = overlaps ? 0 : entry->unchanged_cie;

		while (arrlenu(is_function_cie) <= cie)
			arrput(is_function_cie, false);
		entry->starts_like_a_function =
			is_function_cie[cie] ||
			starts_like_a_function(arch, rules, entry->range.start);
		is_function_cie[cie] = cie && entry->starts_like_a_function;
		reached = MAX(reached, entry->range.end);
	}
	arrfree(is_function_cie);
}

struct unwind_entry *unwind_entries_read(const struct elf_file *file)
{
	struct unwind_entry *entries = unwind_ranges_read(file);
	Dwarf_CFI *rules = entries ? dwarf_getcfi_elf(file->elf) : NULL;

	if (!rules)
		arrfree(entries);
	judge_starts(arch_of(file), rules, entries);
	dwarf_cfi_end(rules);
	return entries;
}
