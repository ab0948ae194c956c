#include "probe/preload/go.h"

#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/preload/handler_stacks.h"
#include "probe/preload/imports.h"
#include "probe/preload/system_call_recording.h"
#include "probe/preload/target.h"
#include "shm/exec/notes.h"

#include <string.h>

/* A tool that edits headers may leave a note outside all that is loaded. */
static bool is_readable(const Elf64_Phdr *note, const Elf64_Phdr *segments, size_t count)
{
	for (const Elf64_Phdr *load = segments; load < segments + count; load++)
		if (load->p_type == PT_LOAD && load->p_flags & PF_R &&
		    note->p_vaddr - load->p_vaddr < load->p_filesz &&
		    note->p_filesz <= load->p_filesz - (note->p_vaddr - load->p_vaddr))
			return true;
	return false;
}

bool go_is_in_module(const struct link_map *map, const Elf64_Phdr *segments, size_t segment_count)
{
	for (const Elf64_Phdr *note = segments; note != segments + segment_count; note++)
		if (note->p_type == PT_NOTE && is_readable(note, segments, segment_count) &&
		    note_find(note, (const void *)(map->l_addr + note->p_vaddr), GO_NOTE_OWNER,
			      GO_NOTE_TYPE))
			return true;
	/* A build may leave out the note. With cgo it exports this, and without it needs no
	 * library. */
	return (segment_count && !loader_tag(map->l_ld, DT_NEEDED)) ||
	       symbol_find_in(map->l_addr, map->l_ld, "_cgo_topofstack");
}

/* Go takes its settings from the first environment, in a library too. */
static bool may_be_in_fips_mode(void)
{
	char **words = (char **)target_main_stack_top;

	while (*words++)
		;
	for (; *words; words++) {
		if (strncmp(*words, "GODEBUG=", strlen("GODEBUG=")) != 0)
			continue;
		for (const char *at = *words; *at; at++)
			if (!strncmp(at, "fips140=", strlen("fips140=")) &&
			    strncmp(at, "fips140=off", strlen("fips140=off")) != 0)
				return true;
	}
	return false;
}

enum arm_status go_prepare(const struct armed_layout *layout)
{
	/* Without cgo, the C library does not learn of Go's threads. */
	target_expect_thread();
	if (layout->flags & ARMED_BREAKS_FIPS_MODE && may_be_in_fips_mode())
		return ARM_FIPS_MODE;
	if (!(layout->flags & ARMED_TIMES_INITS) && recorder_wants(POOL_RECORD_IMPORTS))
		recorder_note(NOTE_GO_INITS_UNSEEN, 1);
	return handler_stacks_map() ? ARM_DONE : ARM_NO_ROOM;
}

/* NULL unless the function is an init of this module. */
static const char *package_of(const struct site_table *table, uint64_t function)
{
	const struct armed_inits *list =
		(const void *)(table->sites + table->function_count + table->guard_count);
	const uint64_t address = function - table->bias;

	for (uint32_t low = 0, high = list->count; low < high;) {
		const uint32_t middle = low + (high - low) / 2;

		if (list->inits[middle].address == address)
			return (const char *)(list->inits + list->count) +
			       list->inits[middle].package;
		if (list->inits[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

/*
 * A module's own inits run one after the other, on a goroutine that is locked to its thread. Those
 * of a plug-in pass the same call, from within one of them or on any other thread.
 */
static void time_init(struct site_table *table, bool has_returned, const void *registers)
{
	const uint32_t thread = recorder_thread_id();
	const bool is_within =
		atomic_load_explicit(&table->init.thread, memory_order_relaxed) == thread &&
		table->init.depth;
	const char *package;

	if (is_within && !has_returned) {
		table->init.depth++;
	} else if (is_within && !--table->init.depth) {
		import_end(table->init.token, false);
	} else if (!has_returned && (package = package_of(table, arch_read_go_callee(registers)))) {
		atomic_store_explicit(&table->init.thread, thread, memory_order_relaxed);
		table->init.depth = 1;
		table->init.token = import_begin(package, recorder_now());
	}
}

void go_system_call_handle(struct site_table *table, uint32_t ticket, void *registers,
			   uint64_t frame_pointer)
{
	if (!(ticket & TICKET_AT_INIT))
		system_call_handle(table, ticket, registers, frame_pointer);
	else if (recorder_wants(POOL_RECORD_IMPORTS))
		time_init(table, ticket & TICKET_AFTER_CALL, registers);
}
