#include "collector/analysis/fault_summary.h"

#include "collector/analysis/module_match.h"
#include "collector/analysis/statistics.h"
#include "formats/base/search.h"

#include <sys/param.h>

struct place_key {
	const struct trace_area *area;
	const struct trace_extent *extent;
};

struct place_entry {
	struct place_key key;
	struct fault_counts value;
};

struct summariser {
	const struct trace_set *set;
	struct fault_summary summary;
	struct place_entry *sections, *symbols, *instructions; /* maps */
	struct {
		uint64_t key; /* the phase and the mark */
		struct fault_counts value;
	} * phases;
	struct {
		uint64_t key; /* the run and the pid */
		size_t value; /* 1 + the row of a process that has gone on to exec */
	} * continued;
	struct trace_mark *marks; /* of the current run, by time */
	double *major_gaps;	  /* an array, in nanoseconds */
};

static struct fault_counts plus(struct fault_counts left, struct fault_counts right)
{
	return (struct fault_counts){ saturating_add(left.minor, right.minor),
				      saturating_add(left.major, right.major) };
}

static void count_place(struct place_entry **map, const struct trace_area *area,
			const struct trace_extent *extent, struct fault_counts one)
{
	const struct place_key key = { area, extent };
	const struct fault_counts sum = plus(hmget(*map, key), one);

	hmput(*map, key, sum);
}

enum phase phase_of(const struct trace_image *image, uint64_t time_ns)
{
	const struct image_details *details = image->details;
	/*
	 * Without a time for main, a program that was killed or cut off was still in its
	 * constructors. One that exited just does not use the C library's start-up code.
	 */
	const bool never_got_there =
		!details->main_ns && (image->end == END_SIGNAL || image->end == END_RUNNING);

	if (trace_is_unloading(details, time_ns))
		return PHASE_DESTRUCTORS;
	if (image->origin == ORIGIN_FORK && !image->unprobed_reason)
		return PHASE_MAIN;
	if (!details->loaded_ns || details->flags & DETAILS_WAS_INJECTED)
		return PHASE_UNSPLIT;
	if (time_ns < details->loaded_ns)
		return PHASE_LOADER;
	return time_ns < details->main_ns || never_got_there ? PHASE_CONSTRUCTORS : PHASE_MAIN;
}

static bool is_at_work(enum phase phase)
{
	return phase == PHASE_MAIN || phase == PHASE_UNSPLIT;
}

/* Any process's mark counts, since a script sets its marks through processes of their own. */
static void count_phase(struct summariser *summariser, enum phase phase, uint64_t time_ns,
			struct fault_counts one)
{
	const struct trace_mark *marks = is_at_work(phase) ? summariser->marks : NULL;
	const size_t passed =
		partition_point(mark, marks, arrlenu(marks), mark->time_ns <= time_ns);
	const uint64_t key =
		passed ? (uint64_t)marks[passed - 1].name << 32 | PHASE_AFTER_MARK : phase;
	const struct fault_counts sum = plus(hmget(summariser->phases, key), one);

	hmput(summariser->phases, key, sum);
}

static void note_relocation(struct area_usage *usage, const char *section, bool is_by_loader,
			    struct fault_counts one)
{
	enum relocation_part part;

	if (!strcmp(section, ".data.rel.ro"))
		part = RELOCATION_RELRO;
	else if (!strcmp(section, ".rela.dyn"))
		part = RELOCATION_TABLE;
	else if (!strcmp(section, ".data") || !strncmp(section, ".got", strlen(".got")))
		part = RELOCATION_DATA;
	else
		return;
	if (is_by_loader)
		usage->relocating[part].by_loader = plus(usage->relocating[part].by_loader, one);
	usage->relocating[part].all++;
}

bool area_is_loader(const struct trace_set *set, const struct trace_area *area)
{
	return !strncmp(base_name(trace_text(set, area->path)), "ld-", strlen("ld-"));
}

static void count_fault(struct summariser *summariser, const struct trace_image *image,
			const struct trace_fault *fault, struct fault_counts one)
{
	const struct trace_set *set = summariser->set;
	const struct trace_area *area = &set->areas[fault->area.number];
	const struct trace_area *code = &set->areas[fault->code_area.number];
	const uint64_t address = fault->address - fault->area.bias;
	const struct trace_extent *section = trace_find_extent(area->sections, address);
	const uint64_t time_ns = trace_time(image->details, fault->clock_ns);
	const enum phase phase = phase_of(image, time_ns);
	struct area_usage *usage = &summariser->summary.usage[fault->area.number];

	count_place(&summariser->sections, area, section, one);
	if (area->flags & AREA_IS_MODULE)
		count_place(&summariser->symbols, area, trace_find_extent(area->symbols, address),
			    one);
	count_place(&summariser->instructions, code,
		    trace_find_extent(code->symbols, fault->instruction - fault->code_area.bias),
		    one);
	count_phase(summariser, phase, time_ns, one);
	usage->counts = plus(usage->counts, one);
	usage->start_ups += usage->last_image != image && image->origin == ORIGIN_EXEC;
	usage->last_image = image;
	if (section && section->is_code) {
		usage->in_code = plus(usage->in_code, one);
		arrput(usage->code_addresses, address);
	}
	/* The loader also works outside its phase: in dlopen, and in an unprobed process. */
	if (section && !section->is_code)
		note_relocation(usage, trace_text(set, section->name),
				phase == PHASE_LOADER || area_is_loader(set, code), one);
	if (is_at_work(phase)) {
		usage->after_start++;
		summariser->summary.usage[fault->code_area.number].after_start += code != area;
	}
}

static struct process_row *row_of(struct summariser *summariser, const struct trace_image *image)
{
	const uint64_t key = (uint64_t)image->run << 32 | image->pid;
	size_t number = hmget(summariser->continued, key);

	if (!number) {
		arrput(summariser->summary.by_process, (struct process_row){ .processes = 1 });
		number = arrlenu(summariser->summary.by_process);
	}
	if (image->end == END_EXEC)
		hmput(summariser->continued, key, number);
	else
		hmdel(summariser->continued, key);
	return &summariser->summary.by_process[number - 1];
}

static void count_image(struct summariser *summariser, const struct trace_image *image)
{
	const struct image_details *details = image->details ?: &(struct image_details){ 0 };
	const struct event_block *blocks = trace_blocks(details, &fault_events);
	struct process_row *row = row_of(summariser, image);
	struct trace_fault last = { 0 };

	row->image = image;
	row->is_sampled = details->flags & DETAILS_HAS_FAULTS;
	row->has_kernel = details->flags & DETAILS_HAS_TOTALS;
	row->kernel = (struct fault_counts){ details->minor_total, details->major_total };
	for (struct fault_reader reader = faults_read(blocks, arrlenu(blocks));
	     image->details && faults_next(&reader);) {
		const struct fault_counts one = { !reader.fault.is_major, reader.fault.is_major };

		if (last.is_major && last.thread == reader.fault.thread &&
		    last.clock_ns < reader.fault.clock_ns)
			arrput(summariser->major_gaps,
			       (double)(reader.fault.clock_ns - last.clock_ns));
		last = reader.fault;
		if (area_is_probe(summariser->set, reader.fault.area.number)) {
			row->in_probe = plus(row->in_probe, one);
		} else {
			row->counts = plus(row->counts, one);
			count_fault(summariser, image, &reader.fault, one);
		}
	}
}

static int earliest_mark_first(const void *left, const void *right)
{
	return COMPARE(((const struct trace_mark *)left)->time_ns,
		       ((const struct trace_mark *)right)->time_ns);
}

static void count_run(struct summariser *summariser, const struct trace_image *first,
		      const struct trace_image *end)
{
	const uint32_t events = summariser->set->runs[first->run].flags;
	struct fault_summary *summary = &summariser->summary;
	uint64_t end_ns = 0, waited_ns = 0;

	if (!(events & TRACE_FAULTS))
		return;
	summary->runs++;
	summary->cold_runs += !!(events & TRACE_COLD);
	summary->partly_cold_runs += !!(events & TRACE_PARTLY_COLD);
	summary->has_calls |= events & TRACE_CALLS;
	array_clear(summariser->marks);
	for (const struct trace_image *image = first; image < end; image++)
		array_each(mark, image->marks)
			arrput(summariser->marks, *mark);
	array_sort(summariser->marks, earliest_mark_first);
	for (const struct trace_image *image = first; image < end; image++) {
		count_image(summariser, image);
		end_ns = MAX(end_ns, image->end_ns);
		waited_ns = MAX(waited_ns, image->waited_ns);
	}
	summary->wall_ns = saturating_add(summary->wall_ns, end_ns - MIN(end_ns, waited_ns));
}

static int most_faults_first(const void *left, const void *right)
{
	const struct place_row *a = left, *b = right;

	return COMPARE(faults_of(b->counts), faults_of(a->counts)) ?: COMPARE(a->area, b->area) ?:
	       COMPARE((uintptr_t)a->extent, (uintptr_t)b->extent);
}

/* Frees the map. */
static struct place_row *list_places(struct place_entry *map)
{
	struct place_row *rows = NULL;

	for (size_t index = 0; index < hmlenu(map); index++)
		arrput(rows, ((struct place_row){ map[index].value, map[index].key.area,
						  map[index].key.extent }));
	hmfree(map);
	array_sort(rows, most_faults_first);
	return rows;
}

static void list_phases(struct summariser *summariser)
{
	/*
	 * Within one phase the rows keep the map's order, which lists the marks as they were met.
	 */
	for (enum phase phase = PHASE_LOADER; phase <= PHASE_DESTRUCTORS; phase++)
		for (size_t index = 0; index < hmlenu(summariser->phases); index++)
			if ((uint32_t)summariser->phases[index].key == phase)
				arrput(summariser->summary.by_phase,
				       ((struct phase_row){
					       summariser->phases[index].value, phase,
					       (text_id)(summariser->phases[index].key >> 32) }));
}

static void add_process(struct process_row *sum, const struct process_row *row)
{
	*sum = (struct process_row){
		.counts = plus(sum->counts, row->counts),
		.kernel = plus(sum->kernel, row->kernel),
		.in_probe = plus(sum->in_probe, row->in_probe),
		.image = row->image,
		.processes = sum->processes + 1,
		.is_sampled = row->is_sampled && (sum->is_sampled || !sum->processes),
		.has_kernel = row->has_kernel && (sum->has_kernel || !sum->processes)
	};
}

static int busiest_first(const void *left, const void *right)
{
	const struct process_row *a = left, *b = right;

	return COMPARE(faults_of(b->counts), faults_of(a->counts)) ?:
	       COMPARE(faults_of(b->kernel), faults_of(a->kernel)) ?: COMPARE(a->image, b->image);
}

static void add_up_processes(struct fault_summary *summary)
{
	struct {
		text_id key;
		struct process_row value;
	} *programs = NULL;

	array_each(row, summary->by_process) {
		struct process_row program = hmget(programs, row->image->exe);

		if (!row->has_kernel)
			row->kernel = plus(row->counts, row->in_probe);
		add_process(&program, row);
		hmput(programs, row->image->exe, program);
		add_process(&summary->total, row);
		summary->unsampled_processes += !row->is_sampled;
		summary->uncounted_processes += !row->has_kernel;
	}
	for (size_t index = 0; index < hmlenu(programs); index++)
		arrput(summary->by_program, programs[index].value);
	hmfree(programs);
	array_sort(summary->by_process, busiest_first);
	array_sort(summary->by_program, busiest_first);
}

struct fault_summary faults_summarise(const struct trace_set *set)
{
	struct summariser summariser = { .set = set };
	struct fault_summary *summary = &summariser.summary;
	const size_t count = arrlenu(set->images);

	summary->usage = memory_zeroed(arrlenu(set->areas), sizeof(*summary->usage));
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && set->images[end].run == set->images[first].run)
			end++;
		count_run(&summariser, set->images + first, set->images + end);
	}
	summary->by_section = list_places(summariser.sections);
	summary->by_symbol = list_places(summariser.symbols);
	summary->by_instruction = list_places(summariser.instructions);
	list_phases(&summariser);
	add_up_processes(summary);
	if (summariser.major_gaps)
		summary->major_fault_ns = (uint64_t)MIN(
			sample_summarise((struct sample){ summariser.major_gaps,
							  arrlenu(summariser.major_gaps) })
				.median,
			1e9);
	arrfree(summariser.major_gaps);
	hmfree(summariser.phases);
	hmfree(summariser.continued);
	arrfree(summariser.marks);
	return *summary;
}

void fault_summary_free(const struct trace_set *set, struct fault_summary *summary)
{
	for (size_t area = 0; area < arrlenu(set->areas); area++)
		arrfree(summary->usage[area].code_addresses);
	free(summary->usage);
	arrfree(summary->by_section);
	arrfree(summary->by_symbol);
	arrfree(summary->by_instruction);
	arrfree(summary->by_phase);
	arrfree(summary->by_process);
	arrfree(summary->by_program);
}
