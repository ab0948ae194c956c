#include "collector/binary/prepare.h"

#include "collector/binary/arm.h"
#include "collector/binary/plan.h"
#include "collector/binary/unarmable.h"
#include "collector/prepared/own_recorder.h"
#include "formats/base/bytes.h"
#include "formats/base/output_file.h"
#include "shm/services.h"

#include <errno.h>
#include <unistd.h>

enum {
	SCAN_PERCENT = 85, /* decoding takes most of the time */
};

static void report_progress(void *percent, uint64_t done, uint64_t total)
{
	/* Relaxed: only for display. */
	atomic_store_explicit((_Atomic uint32_t *)percent, (uint32_t)(done * SCAN_PERCENT / total),
			      memory_order_relaxed);
}

/* The function table, the hashes of the skipped and the names, as one array. */
static uint8_t *list_functions(struct planned_function *functions, const uint32_t *skipped_names,
			       struct prepared_summary *summary)
{
	uint8_t *tables = NULL, *names = NULL;

	arrput(names, 0);
	array_each(function, functions) {
		const struct prepared_function entry = {
			.address = function->range.start,
			.size = (uint32_t)(function->range.end - function->range.start),
			.name = function->name ? (uint32_t)arrlenu(names) : 0,
		};

		bytes_put(&tables, &entry, sizeof(entry));
		if (function->name)
			bytes_put(&names, function->name, strlen(function->name) + 1);
	}
	summary->skipped_name_count = (uint32_t)arrlenu(skipped_names);
	bytes_put(&tables, skipped_names, arrlenu(skipped_names) * sizeof(*skipped_names));
	summary->names_size = arrlenu(names);
	bytes_put(&tables, names, arrlenu(names));
	arrfree(names);
	return tables;
}

static int write_at(int fd, uint64_t offset, const void *bytes, size_t size)
{
	return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? -errno : write_fully(fd, bytes, size);
}

static int write_copy(int fd, struct elf_file *file, const struct plan *plan,
		      const uint32_t *skipped_names, struct prepared_summary *summary,
		      uint64_t *end)
{
	const struct armed_segment *area = &summary->layout.stubs;
	uint8_t *stubs = arm_file(file, plan, &summary->layout), *tables;
	int result;

	if (!stubs) {
		summary->unarmable_reason = UNARMABLE_TOO_LARGE;
		summary->layout = (struct armed_layout){ 0 };
		return 0;
	}
	tables = list_functions(plan->functions, skipped_names, summary);
	summary->functions_offset = area->offset + area->size;
	*end = summary->functions_offset + arrlenu(tables);
	result = write_at(fd, 0, file->bytes, file->size)		   ?:
		 write_at(fd, area->offset, stubs, arrlenu(stubs)) ?:
			 write_at(fd, summary->functions_offset, tables, arrlenu(tables));
	arrfree(stubs);
	arrfree(tables);
	return result;
}

static int write_list(int fd, struct planned_function *functions, struct prepared_summary *summary,
		      uint64_t *end)
{
	uint8_t *tables = list_functions(functions, NULL, summary);
	const int result = write_at(fd, 0, tables, arrlenu(tables));

	summary->layout.function_count = (uint32_t)arrlenu(functions);
	*end = arrlenu(tables);
	arrfree(tables);
	return result;
}

static int prepare_file(struct elf_file *file, const char *path, uint32_t contents, int fd,
			struct prepared_summary *summary, uint64_t *end, _Atomic uint32_t *percent)
{
	struct plan plan = { 0 };
	struct coverage coverage = { 0 };
	struct symbol_table symbols;
	int result = 0;

	elf_file_debug_reference(file, &summary->debug);
	summary->debug_stamp = debug_file_stamp(&summary->debug, path);
	elf_file_hash_code(file, &summary->code_hash, &summary->code_size);
	symbol_table_read(&symbols, file, &summary->debug, path);
	summary->has_compiled_probes = elf_file_section(file, COMPILED_NOTE_SECTION) != NULL;
	if (summary->has_compiled_probes) {
		plan.functions = plan_compiled(file, &symbols);
		result = write_list(fd, plan.functions, summary, end);
	} else if (!(summary->unarmable_reason =
			     unarmable_reason_find(file, &symbols, &summary->layout))) {
		plan = plan_functions(file, &symbols, contents, summary->skipped, &coverage,
				      report_progress, (void *)percent);
		if (plan.functions || (plan.flags & ARMED_HAS_OWN_CALLS && plan.guards))
			result = write_copy(fd, file, &plan, coverage.skipped_names, summary, end);
		else
			summary->unarmable_reason = UNARMABLE_NOTHING_TO_ARM;
	}
	if (!summary->debug.has_own_symbols && !symbols.debug_file.elf && !symbols.go.count)
		coverage.flags |= COVERAGE_IS_STRIPPED;
	summary->coverage_flags = coverage.flags;
	summary->code_bytes = coverage.code_bytes;
	summary->covered_bytes = summary->unarmable_reason ? 0 : coverage.covered_bytes;
	arrfree(coverage.skipped_names);
	plan_free(&plan);
	symbol_table_free(&symbols);
	return result;
}

static int prepare_without_functions(struct elf_file *file, const char *path, uint32_t contents,
				     int fd, struct prepared_summary *summary, uint64_t *end)
{
	struct plan plan = { 0 };
	struct symbol_table symbols;
	int result = 0;

	/* Without the debug file, which is slow to read and would make the sites depend on it. */
	summary->debug_stamp = debug_file_stamp(&summary->debug, path);
	symbol_table_read(&symbols, file, &summary->debug, path);
	summary->unarmable_reason = unarmable_reason_find(file, &symbols, &summary->layout);
	if (!summary->unarmable_reason)
		plan = plan_system_calls(file, &symbols, contents);
	/*
	 * glibc names /proc/self/maps and mprotect, but does not look for itself through them. A
	 * program has few sites, and keeps its own pages, which a cold start is to read.
	 */
	summary->layout.flags = plan.flags & ARMED_HAS_OWN_CALLS ? ARMED_IN_PLACE : 0;
	if (plan.guards)
		result = write_copy(fd, file, &plan, NULL, summary, end);
	else if (!summary->unarmable_reason)
		summary->unarmable_reason = UNARMABLE_NOTHING_TO_ARM;
	plan_free(&plan);
	symbol_table_free(&symbols);
	return result;
}

int prepare_module(int module_fd, const char *path, uint32_t contents, int output_fd,
		   _Atomic uint32_t *percent)
{
	struct prepared_summary summary = { .headers_hash = prepared_headers_hash(module_fd),
					    .has_own_recorder = has_own_recorder(module_fd) };
	struct elf_file file;
	uint64_t end = 0;
	int result = elf_file_open(&file, module_fd);

	if (result == -ENOEXEC) {
		summary.unarmable_reason = UNARMABLE_MALFORMED;
		result = 0;
	} else if (!result && contents & COPY_FIRST_CALLS) {
		result = prepare_file(&file, path, contents, output_fd, &summary, &end, percent);
	} else if (!result) {
		result =
			prepare_without_functions(&file, path, contents, output_fd, &summary, &end);
	}
	elf_file_close(&file);
	summary.checksum = prepared_checksum(&summary, end);
	return result ?: write_at(output_fd, end, &summary, sizeof(summary));
}
