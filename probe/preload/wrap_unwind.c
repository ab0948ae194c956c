/*
 * Lets an unwinder through a stub, where a signal may find a thread: for a profiler's backtrace, an
 * asynchronous cancellation, or a throw from the handler. libgcc asks _dl_find_object for the
 * unwind table of each address. For one in a stub, this makes a table with a single entry. It
 * describes a signal frame that interrupted the function at the place which the address stands for.
 */
#include "probe/core/symbols.h"
#include "probe/preload/modules.h"
#include "probe/preload/sparse.h"

#include <dwarf.h>

enum {
	/* Entries are never reused, as an unwinder may still be reading one. They take no memory
	 * until then. Beyond this many addresses, unwinding ends at the stub. */
	MAX_TABLES = 4096,
};

struct __attribute__((packed)) unwind_table {
	struct __attribute__((packed)) {
		uint8_t version, entries_encoding, count_encoding, index_encoding;
		int32_t to_entries;
	} header;
	struct __attribute__((packed)) {
		uint32_t length, id;
		uint8_t version;
		char augmentation[4];
		uint8_t code_alignment, data_alignment, return_register;
		uint8_t data_size, address_encoding;
		uint8_t padding[6];
	} cie;
	struct __attribute__((packed)) {
		uint32_t length, to_cie;
		uint64_t start, size;
		uint8_t data_size;
		uint8_t frame_rule[4], stack_rule[3], return_rule[4];
		uint64_t return_address;
		uint8_t saved_rule[2], padding[2];
	} fde;
	uint32_t end;
};

/* The start of glibc's struct dl_find_object. */
struct found_object {
	uint64_t flags;
	uint64_t start, end;
	struct link_map *map;
	const void *unwind_table;
};

struct search {
	uint64_t address;
	struct stub_frame *frame; /* its address stays 0 if this is no stub's */
};

/* Sequentially consistent. The address is stored last, which publishes the table. */
struct unwind_slot {
	_Atomic uint64_t address;
	struct unwind_table table;
};
SPARSE struct unwind_slot unwind_slots[MAX_TABLES];
static _Atomic uint64_t slots_taken;

static const struct armed_site *find_stub(const struct armed_site *sites, uint32_t count,
					  uint64_t offset)
{
	for (uint32_t low = 0, high = count; low < high;) {
		const uint32_t middle = low + (high - low) / 2;

		if (offset < sites[middle].stub)
			high = middle;
		else if (offset - sites[middle].stub >= sites[middle].stub_size)
			low = middle + 1;
		else
			return &sites[middle];
	}
	return NULL;
}

static void search_module(struct site_table *table, const void *context)
{
	const struct search *search = context;
	const uint64_t offset = search->address - (uint64_t)table->sites;
	const struct armed_site *site;

	if (offset >= table->mapped_size)
		return;
	site = find_stub(table->sites, table->function_count, offset)
		       ?: find_stub(table->sites + table->function_count, table->guard_count,
				    offset);
	if (site)
		*search->frame = arch_stub_frame(site, site_address(table, site),
						 (const uint8_t *)table->sites + site->stub,
						 (uint8_t)(offset - site->stub));
}

static struct unwind_table describe(uint64_t address, struct stub_frame frame)
{
	/* libgcc tells frames apart by their frame address, so this one's is a byte higher than the
	 * stack pointer that it gives back. */
	const unsigned frame_offset = frame.stack_used + 1U;
	struct unwind_table table = {
		.header = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_omit, DW_EH_PE_omit,
			    sizeof(table.header.to_entries) },
		.cie = { .length = sizeof(table.cie) - sizeof(table.cie.length),
			 .version = 1,
			 .augmentation = "zRS",
			 .code_alignment = 1,
			 .data_alignment = 0x7f, /* -1 in LEB128 */
			 .return_register = arch_return_register,
			 .data_size = 1,
			 .address_encoding = DW_EH_PE_absptr },
		.fde = { .length = sizeof(table.fde) - sizeof(table.fde.length),
			 .to_cie = sizeof(table.cie) + sizeof(table.fde.length),
			 .start = address,
			 .size = 1,
			 .frame_rule = { DW_CFA_def_cfa, arch_stack_register,
					 (uint8_t)(frame_offset | 0x80),
					 (uint8_t)(frame_offset >> 7) },
			 .stack_rule = { DW_CFA_val_offset, arch_stack_register, 1 },
			 .return_rule = { DW_CFA_val_expression, arch_return_register,
					  1 + sizeof(frame.address), DW_OP_const8u },
			 .return_address = frame.address },
	};

	if (frame.saved_register) {
		table.fde.saved_rule[0] = DW_CFA_offset | frame.saved_register;
		table.fde.saved_rule[1] = (uint8_t)(frame_offset - frame.saved_place);
	}
	return table;
}

/* The stubs of an unloaded module may have been replaced by others, so the whole table must match.
 */
static const struct unwind_table *keep(uint64_t address, const struct unwind_table *table)
{
	uint64_t index = 0;

	for (; index < slots_taken && index < MAX_TABLES; index++)
		if (unwind_slots[index].address == address &&
		    !__builtin_memcmp(&unwind_slots[index].table, table, sizeof(*table)))
			return &unwind_slots[index].table;
	index = slots_taken++;
	if (index >= MAX_TABLES)
		return NULL;
	unwind_slots[index].table = *table;
	unwind_slots[index].address = address;
	return &unwind_slots[index].table;
}

static int find_in_stubs(uint64_t address, struct found_object *found)
{
	struct stub_frame frame = { 0 };
	struct unwind_table table;

	modules_visit(0, UINT64_MAX, search_module, &(struct search){ address, &frame });
	if (!frame.address)
		return -1;
	table = describe(address, frame);
	*found = (struct found_object){ .start = address,
					.end = address + 1,
					.map = loader_own_module(),
					.unwind_table = keep(address, &table) };
	return found->unwind_table ? 0 : -1;
}

/* It came with glibc 2.35, and has only that version, so that no earlier program finds it. */
__asm__(".symver wrap_dl_find_object, _dl_find_object@GLIBC_2.35");
EXPORTED int wrap_dl_find_object(void *address, struct found_object *found);

int wrap_dl_find_object(void *address, struct found_object *found)
{
	static void *cache;
	__typeof__(&wrap_dl_find_object) real = symbol_find_next("_dl_find_object", &cache);

	return real(address, found) ? find_in_stubs((uint64_t)address, found) : 0;
}
