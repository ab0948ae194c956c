#include "collector/binary/plan.h"

#include "collector/binary/bare_functions.h"
#include "collector/binary/go_code.h"
#include "collector/binary/own_calls.h"
#include "collector/binary/system_call_sites.h"
#include "collector/prepared/cold_part.h"
#include "formats/base/containers.h"
#include "formats/base/name_set.h"
#include "formats/base/search.h"

#include <string.h>
#include <sys/param.h>

enum {
	MAX_PADDING = 64, /* compilers align a function to a cache line at most */
};

struct planner {
	const struct elf_file *file;
	const struct arch *arch;
	struct address_range *areas; /* by address */
	struct address_range *stubs; /* the PLT and its like */
	bool are_areas_sections, is_mostly_bare;
	struct code_map map;
	struct go_code go;
	uint64_t *resolvers; /* sorted */
	uint32_t *skipped;   /* a count for each reason */
	struct coverage *coverage;
	struct site_search search;
	struct plan plan;
};

static bool is_loaded_code(const struct elf_file *file, struct address_range range)
{
	array_each(segment, file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    range.start >= segment->p_vaddr && range.start < range.end &&
		    range.end - segment->p_vaddr <= segment->p_filesz)
			return true;
	return false;
}

/* A jump may cover the padding between two sections, but must stay within their segment. */
static uint64_t end_of_loaded_code(const struct elf_file *file, const struct address_range *area)
{
	uint64_t available;

	elf_file_at(file, area->start, &available);
	return area->start + available;
}

/* The code sections, which leave out headers and constants that may share their segment. */
static struct address_range *find_code_areas(const struct elf_file *file, bool *are_sections)
{
	struct address_range *areas = NULL;
	bool overlap = false;

	array_each(section, file->sections) {
		const GElf_Shdr *header = &section->header;
		const struct address_range range = { header->sh_addr,
						     header->sh_addr + header->sh_size };

		if (header->sh_flags & SHF_EXECINSTR && is_loaded_code(file, range))
			arrput(areas, range);
	}
	array_sort(areas, compare_uint64);
	for (size_t index = 1; index < arrlenu(areas); index++)
		overlap |= areas[index].start < areas[index - 1].end;
	*are_sections = areas && !overlap;
	if (*are_sections)
		return areas;
	array_clear(areas);
	array_each(segment, file->segments) {
		const struct address_range range = { segment->p_vaddr,
						     segment->p_vaddr + segment->p_filesz };

		if (segment->p_type == PT_LOAD && is_loaded_code(file, range))
			arrput(areas, range);
	}
	array_sort(areas, compare_uint64);
	return areas;
}

/* Under the large code model, each function can have a section to itself. */
static const struct address_range *area_of(const struct planner *planner, uint64_t address)
{
	const struct address_range *areas = planner->areas;
	const size_t passed = partition_point(area, areas, arrlenu(areas), area->start <= address);

	return passed && range_contains(areas[passed - 1], address) ? &areas[passed - 1] : NULL;
}

static bool is_stub_section(const struct elf_section *section)
{
	return !strncmp(section->name, ".plt", strlen(".plt")) || !strcmp(section->name, ".iplt");
}

static struct address_range *find_stubs(const struct elf_file *file)
{
	struct address_range *stubs = NULL;

	array_each(section, file->sections) {
		const GElf_Shdr *header = &section->header;

		if (header->sh_flags & SHF_EXECINSTR && is_stub_section(section))
			arrput(stubs,
			       ((struct address_range){ header->sh_addr,
							header->sh_addr + header->sh_size }));
	}
	return stubs;
}

/* Linkers give these unwind entries, but they are no functions. */
static bool is_linker_stub(const struct planner *planner, uint64_t address)
{
	struct decoder decoder = { .file = planner->file, .address = address };
	struct instruction first;

	array_each(stub, planner->stubs)
		if (range_contains(*stub, address))
			return true;
	/* Without sections, their first instruction tells: it jumps through the GOT. */
	return !planner->are_areas_sections && planner->arch->decode(&decoder, &first) &&
	       first.jumps_through_got;
}

/* Among functions with unwind entries, one without is likely assembly, which may be a template. */
static bool is_compiled_code(const struct planner *planner, uint64_t bare_function)
{
	return !(code_map_marks(&planner->map, bare_function, bare_function + 1) &
		 (MARK_UNCLEAR | (planner->is_mostly_bare ? 0 : MARK_POINTED_AT)));
}

static bool is_mostly_bare(const struct unwind_entry *entries)
{
	size_t bare = 0, go = 0;

	array_each(entry, entries) {
		bare += entry->is_bare;
		go += entry->is_go;
	}
	return 2 * bare > arrlenu(entries) - go;
}

static enum skip_reason judge_go(struct planner *planner, const struct address_range *area,
				 struct planned_function *function)
{
	enum skip_reason reason =
		go_code_judge(&planner->go, function->range.start, function->name);

	if (reason == SKIP_NONE)
		reason = site_choose(&planner->search, function->range,
				     end_of_loaded_code(planner->file, area), &function->site);
	function->site.flags |= SITE_IN_GO;
	if (reason == SKIP_NONE && range_contains(planner->go.hashed, function->range.start))
		planner->plan.flags |= ARMED_BREAKS_FIPS_MODE;
	return reason;
}

static enum skip_reason judge(struct planner *planner, const struct unwind_entry *entry,
			      const struct address_range *area, struct planned_function *function)
{
	const uint64_t start = entry->range.start;

	if (entry->is_go)
		return judge_go(planner, area, function);
	if (!entry->starts_like_a_function || is_cold_part(function->name))
		return SKIP_NOT_AN_ENTRY;
	/* The loader may call these before the probe starts, so a trace would miss that call. */
	if (planner->resolvers && bsearch(&start, planner->resolvers, arrlenu(planner->resolvers),
					  sizeof(uint64_t), compare_uint64))
		return SKIP_IFUNC_RESOLVER;
	if (entry->is_bare && !is_compiled_code(planner, start))
		return SKIP_NO_UNWIND_ENTRY;
	return site_choose(&planner->search, entry->range, end_of_loaded_code(planner->file, area),
			   &function->site);
}

/* Only the unwinder leads to these. */
static void mark_landing_pads(struct planner *planner, struct unwind_entry *entries)
{
	uint64_t *pads = NULL;

	array_each(entry, entries) {
		unwind_list_landing_pads(planner->file, entry, &pads);
		array_each(pad, pads) {
			code_map_mark(&planner->map, *pad,
				      range_contains(entry->range, *pad) ? MARK_FROM_INSIDE
									 : MARK_FROM_OUTSIDE);
			/*
			 * A pad cannot have offset 0, so gcc puts a no-op before one that starts a
			 * cold part. That byte has the unwind rules of a function's start.
			 */
			if (*pad == entry->range.start + 1)
				entry->starts_like_a_function = false;
		}
	}
	arrfree(pads);
}

/* Whatever has a name or an unwind entry may be entered in ways that no instruction shows. */
static void mark_known_starts(struct planner *planner, const struct symbol_table *symbols,
			      struct unwind_entry *entries)
{
	planner->resolvers = elf_file_addends(planner->file, planner->arch->ifunc_relocation);
	array_each(symbol, symbols->symbols) {
		code_map_mark(&planner->map, symbol->address, MARK_FROM_OUTSIDE | MARK_NAMED);
		if (symbol->type == STT_GNU_IFUNC)
			arrput(planner->resolvers, symbol->address);
	}
	array_each(entry, entries)
		code_map_mark(&planner->map, entry->range.start, MARK_FROM_OUTSIDE);
	mark_landing_pads(planner, entries);
	go_code_mark(&planner->go, &planner->map);
	code_map_mark(&planner->map, planner->file->header.e_entry, MARK_FROM_OUTSIDE);
	array_sort(planner->resolvers, compare_uint64);
	if (is_static_program(planner->file))
		arrfree(planner->resolvers);
}

static void place_guards(struct planner *planner, const struct unwind_entry *entries,
			 uint32_t contents)
{
	struct plan *plan = &planner->plan;

	plan->flags = (makes_own_calls(planner->file) ? ARMED_HAS_OWN_CALLS : 0) |
		      (contents & COPY_SYSTEM_CALLS ? ARMED_FOR_SYSTEM_CALLS : 0);
	if (plan->flags && planner->map.span.end <= TICKET_PLACE) {
		plan->guards = sites_around_system_calls(&planner->map, entries, &plan->flags);
	} else {
		plan->flags = 0;
		if (contents & COPY_FIRST_CALLS)
			plan->guards = sites_for_guards(&planner->map, &plan->flags);
		/* A sanitizer's runtime execs only to symbolize a report, and with its environment.
		 */
		if (plan->flags & ARMED_EXECS_INLINE &&
		    elf_file_mentions(planner->file, "external_symbolizer_path",
				      sizeof("external_symbolizer_path")))
			plan->flags &= ~ARMED_EXECS_INLINE;
	}
	plan->flags |= go_code_place_guards(&planner->go, &planner->map, &plan->guards);
	if (plan->flags & ARMED_TIMES_INITS)
		go_code_list_inits(planner->go.table, &plan->inits);
}

static void skip(const struct planner *planner, enum skip_reason reason, const char *name)
{
	planner->skipped[reason]++;
	/* No build arms a cold part, so no other trace can have a call to one. */
	if (name && !is_cold_part(name))
		name_set_add(&planner->coverage->skipped_names, name);
}

/* The bytes from a function's end to the next one's start, if they only align that. */
static uint64_t padding_in(const struct planner *planner, struct address_range gap)
{
	struct decoder decoder = { .file = planner->file, .address = gap.start };
	struct instruction instruction;

	if (gap.end - gap.start >= MAX_PADDING)
		return 0;
	while (decoder.address < gap.end)
		if (!planner->arch->decode(&decoder, &instruction) || !instruction.is_padding)
			return 0;
	return gap.end - gap.start;
}

/* All the code but the linker's stubs. */
static uint64_t measure_code(const struct planner *planner)
{
	uint64_t size = 0, stubs = 0;

	array_each(area, planner->areas)
		size += area->end - area->start;
	array_each(stub, planner->stubs)
		if (area_of(planner, stub->start))
			stubs += stub->end - stub->start;
	return size - MIN(size, stubs);
}

/* Steps past the symbols up to `address`, and returns the best name there. */
static const char *advance_symbols(const struct planner *planner, const struct symbol_table *table,
				   size_t *next, uint64_t address)
{
	const char *name = NULL;

	for (; *next < arrlenu(table->symbols) && table->symbols[*next].address <= address;
	     ++*next) {
		const struct symbol *symbol = &table->symbols[*next];

		if (*next && symbol[-1].address == symbol->address)
			continue;
		if (symbol->address == address)
			name = symbol->name;
		else if (symbol_is_function(symbol) && area_of(planner, symbol->address))
			skip(planner, SKIP_NO_UNWIND_ENTRY, symbol->name);
	}
	return name;
}

struct plan plan_functions(const struct elf_file *file, const struct symbol_table *symbols,
			   uint32_t contents, uint32_t skipped[SKIP_REASON_COUNT],
			   struct coverage *coverage, code_progress *progress, void *context)
{
	struct planner planner = { .file = file,
				   .arch = arch_of(file),
				   .stubs = find_stubs(file),
				   .skipped = skipped,
				   .coverage = coverage };
	struct unwind_entry *entries = unwind_entries_read(file);
	struct plan *plan = &planner.plan;
	uint64_t previous_end = 0, padding = 0;
	size_t next_symbol = 0;

	planner.areas = find_code_areas(file, &planner.are_areas_sections);
	planner.go = go_code_read(file, &symbols->go, &entries);
	bare_functions_add(&entries, symbols, planner.areas, makes_own_calls(file));
	planner.is_mostly_bare = is_mostly_bare(entries);
	code_map_build(&planner.map, file, planner.areas, entries, progress, context);
	mark_known_starts(&planner, symbols, entries);
	place_guards(&planner, entries, contents);
	planner.search = (struct site_search){
		.map = &planner.map,
		.guards = plan->guards,
		.has_line_table = elf_file_section(file, ".debug_line") ||
				  elf_file_section(&symbols->debug_file, ".debug_line"),
	};
	array_each(entry, entries) {
		const struct address_range range = entry->range;
		const struct address_range *area = area_of(&planner, range.start);
		struct planned_function function = {
			.range = range,
			.name = advance_symbols(&planner, symbols, &next_symbol, range.start),
		};
		enum skip_reason reason;

		if (!area || range.end > area->end || is_linker_stub(&planner, range.start))
			continue;
		reason = range.start < previous_end ? SKIP_NOT_AN_ENTRY
						    : judge(&planner, entry, area, &function);
		if (range.start > previous_end && range_contains(*area, previous_end))
			padding += padding_in(&planner,
					      (struct address_range){ previous_end, range.start });
		/* A cold part runs only after its function's entry has. */
		if (range.start >= previous_end &&
		    (reason == SKIP_NONE || reason == SKIP_NOT_AN_ENTRY))
			coverage->covered_bytes += range.end - range.start;
		previous_end = MAX(range.end, previous_end);
		if (reason == SKIP_NONE)
			arrput(plan->functions, function);
		else
			skip(&planner, reason, function.name);
	}
	advance_symbols(&planner, symbols, &next_symbol, UINT64_MAX);
	coverage->flags = COVERAGE_IS_MEASURED | COVERAGE_OF_COUNTED_STUBS |
			  (2 * (size_t)symbols->go.count > arrlenu(entries) ? COVERAGE_IS_GO : 0);
	coverage->covered_bytes = plan->functions ? coverage->covered_bytes : 0;
	/* Malformed sections can make the stubs seem larger than they are. */
	coverage->code_bytes =
		MAX(measure_code(&planner), coverage->covered_bytes + padding) - padding;
	name_set_sort(coverage->skipped_names);
	code_map_free(&planner.map);
	arrfree(planner.resolvers);
	arrfree(planner.areas);
	arrfree(planner.stubs);
	arrfree(entries);
	return *plan;
}

struct plan plan_system_calls(const struct elf_file *file, const struct symbol_table *symbols,
			      uint32_t contents)
{
	struct planner planner = { .file = file, .arch = arch_of(file) };
	struct unwind_entry *entries = unwind_entries_read(file);

	planner.areas = find_code_areas(file, &planner.are_areas_sections);
	planner.go = go_code_read(file, &symbols->go, &entries);
	code_map_build(&planner.map, file, planner.areas, entries, NULL, NULL);
	mark_known_starts(&planner, symbols, entries);
	place_guards(&planner, entries, contents);
	code_map_free(&planner.map);
	arrfree(planner.resolvers);
	arrfree(planner.areas);
	arrfree(entries);
	return planner.plan;
}

void plan_free(struct plan *plan)
{
	arrfree(plan->functions);
	arrfree(plan->guards);
	arrfree(plan->inits);
}

struct planned_function *plan_compiled(const struct elf_file *file,
				       const struct symbol_table *symbols)
{
	struct planned_function *functions = NULL;

	array_each(symbol, symbols->symbols)
		if (symbol_is_function(symbol) &&
		    (!functions || arrlast(functions).range.start != symbol->address))
			arrput(functions,
			       ((struct planned_function){
				       .range = { symbol->address, symbol->address + symbol->size },
				       .name = symbol->name }));
	array_each(section, file->sections)
		if (is_stub_section(section))
			arrput(functions, ((struct planned_function){
						  .range = { section->header.sh_addr,
							     section->header.sh_addr +
								     section->header.sh_size } }));
	array_sort(functions, compare_uint64);
	return functions;
}
