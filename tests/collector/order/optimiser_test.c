/* The optimiser on made-up programs, and on damaged real ones. */
#include "collector/binary/survey.h"
#include "formats/base/output_file.h"
#include "formats/native/reader.h"
#include "tests/fuzz/ordering.h"
#include "tests/support/harness.h"
#include "tests/support/seeded.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

SHELL_SUITE(collector_optimiser);

enum {
	FUNCTIONS = 6000,
	FEATURES = 12,
};

/* Each function belongs to a feature, and the features lie mixed over the whole program. */
static void make_program(struct matched_program *matched, uint64_t *seed)
{
	uint64_t address = 0;

	*matched = (struct matched_program){ .has_sizes = true };
	for (size_t number = 0; number < FUNCTIONS; number++) {
		const uint32_t size = 16 << seeded_below(seed, 9);
		char name[16];

		arrput(matched->program.functions,
		       ((struct program_function){ .address = address, .size = size }));
		snprintf(name, sizeof(name), "f%zu", number);
		program_add_name(&matched->program, name);
		address += size;
	}
}

/* The first feature, and then two others. It skips one function in `skipped`, or none for 0. */
static void add_start_up(struct matched_program *matched, uint64_t *seed, uint64_t skipped,
			 uint64_t weight)
{
	const uint64_t second = 1 + seeded_below(seed, FEATURES - 1);
	const uint64_t features[] = {
		0, second, 1 + (second + seeded_below(seed, FEATURES - 2)) % (FEATURES - 1)
	};
	struct start_up start_up = { .weight = weight };

	for (size_t turn = 0; turn < COUNT_OF(features); turn++)
		for (uint64_t step = 0; step < FUNCTIONS / FEATURES; step++)
			if (seeded_below(seed, skipped) != 1)
				arrput(start_up.functions,
				       (uint32_t)(step * 37 % (FUNCTIONS / FEATURES) * FEATURES +
						  features[turn]));
	arrput(matched->start_ups, start_up);
}

static void add_copy(struct matched_program *matched, const struct start_up *original,
		     uint64_t weight)
{
	struct start_up copy = { .weight = weight };

	array_each(function, original->functions)
		arrput(copy.functions, *function);
	arrput(matched->start_ups, copy);
}

static uint32_t *layout_of(const struct matched_program *matched)
{
	struct order order;
	uint32_t *layout;

	order_make(&order, matched, arrlenu(matched->start_ups), NULL, LINKER_LLD,
		   (struct deployment){ 0 });
	layout = order.layout;
	order.layout = NULL;
	order_free(&order);
	return layout;
}

Test(collector_optimiser, weight_equals_copies_and_the_order_of_traces_does_not_matter)
{
	for (uint64_t round = 0; round < 4; round++) {
		struct matched_program weighted, copied = { 0 };
		uint64_t seed = round;
		uint32_t *first, *second;

		make_program(&weighted, &seed);
		for (size_t count = 0; count < 2 + round * 40; count++)
			add_start_up(&weighted, &seed, 10, 1 + seeded_below(&seed, 10));
		copied.program = weighted.program;
		for (uint64_t copy = 0; copy < 10; copy++)
			for (size_t index = arrlenu(weighted.start_ups); index-- > 0;)
				if (copy < weighted.start_ups[index].weight)
					add_copy(&copied, &weighted.start_ups[index], 1);
		first = layout_of(&weighted);
		second = layout_of(&copied);
		cr_assert_eq(arrlenu(first), arrlenu(second));
		cr_expect_arr_eq(first, second, arrlenu(first) * sizeof(*first));
		cr_expect(exercise_program(&weighted, NULL, LINKER_LLD));
		arrfree(first);
		arrfree(second);
		start_ups_free(copied.start_ups);
		matched_program_free(&weighted);
	}
}

/* Learns from all but the last 50, and returns their cost as a multiple of the floor. */
static struct paging_cost withheld_cost(const struct matched_program *matched,
					struct deployment deployment, struct read_ahead read_ahead)
{
	const size_t withheld = 50, count = arrlenu(matched->start_ups) - withheld;
	const struct start_up *tests = matched->start_ups + count;
	const struct paging_cost floor =
		paging_floor(&matched->program, tests, withheld, read_ahead);
	struct paging_cost cost;
	uint64_t *addresses;
	struct order order;

	order_make(&order, matched, count, NULL, LINKER_LLD, deployment);
	addresses = predict_addresses(&order, &matched->program);
	cost = paging_cost(&matched->program, addresses, tests, withheld, read_ahead);
	free(addresses);
	order_free(&order);
	return (struct paging_cost){ cost.pages / floor.pages, cost.blocks / floor.blocks,
				     cost.reads / floor.reads };
}

Test(collector_optimiser, thousands_of_differing_traces_give_an_order_near_the_floor)
{
	struct matched_program matched;
	struct paging_cost cost;
	uint64_t seed = 1;

	make_program(&matched, &seed);
	for (size_t count = 0; count < 3000; count++)
		add_start_up(&matched, &seed, 20, 1);
	cost = withheld_cost(&matched, (struct deployment){ 0 },
			     (struct read_ahead){ .bytes = 128 << 10 });
	cr_expect_lt(cost.pages, 1.15, "%f", cost.pages);
	cr_expect_lt(cost.reads, 1.3, "%f", cost.reads);
	matched_program_free(&matched);
}

static double reads_on(const struct matched_program *matched, struct deployment deployment,
		       struct deployment machine)
{
	return withheld_cost(matched, deployment, deployment_machines(machine).each[0]).reads;
}

/* All call the same functions, each in one of six orders. */
static void add_shuffled_start_ups(struct matched_program *matched, size_t count)
{
	for (size_t number = 0; number < count; number++) {
		struct start_up start_up = { .weight = 1 };
		uint64_t seed = number % 6;

		for (uint32_t function = 0; function < FUNCTIONS / 2; function++) {
			const size_t other = seeded_below(&seed, function + 1);

			arrput(start_up.functions, function);
			start_up.functions[function] = start_up.functions[other];
			start_up.functions[other] = function;
		}
		arrput(matched->start_ups, start_up);
	}
}

Test(collector_optimiser, block_heads_keep_reads_few_when_the_order_of_calls_varies)
{
	struct matched_program matched;
	uint64_t seed = 2;

	make_program(&matched, &seed);
	add_shuffled_start_ups(&matched, 60);
	/* Calls in a random order within a window take about four reads. */
	for (uint64_t bytes = 128 << 10; bytes <= 512 << 10; bytes *= 2) {
		const struct deployment forwards = { KERNEL_READS_FORWARDS, bytes };
		const double reads = reads_on(&matched, forwards, forwards);

		cr_expect_lt(reads, 1.5, "%f", reads);
	}
	matched_program_free(&matched);
}

Test(collector_optimiser, an_order_is_best_for_the_read_ahead_that_it_is_made_for)
{
	const struct deployment small = { KERNEL_READS_FORWARDS, 128 << 10 },
				large = { KERNEL_READS_FORWARDS, 512 << 10 };
	struct matched_program matched;
	uint64_t seed = 4;

	make_program(&matched, &seed);
	add_shuffled_start_ups(&matched, 60);
	cr_expect_lt(reads_on(&matched, small, small), reads_on(&matched, large, small));
	cr_expect_leq(reads_on(&matched, large, large), reads_on(&matched, small, large));
	matched_program_free(&matched);
}

Test(collector_optimiser, an_order_suits_an_older_kernel_when_named_and_by_default_both)
{
	const struct deployment any = { 0 }, around = { KERNEL_READS_AROUND, 512 << 10 },
				forwards = { KERNEL_READS_FORWARDS, 512 << 10 };
	struct matched_program matched;
	uint64_t seed = 4;

	make_program(&matched, &seed);
	for (size_t count = 0; count < 200; count++)
		add_start_up(&matched, &seed, 0, 1);
	cr_expect_lt(reads_on(&matched, around, around), reads_on(&matched, forwards, around));
	cr_expect_lt(reads_on(&matched, any, around), 1.15 * reads_on(&matched, around, around));
	cr_expect_lt(reads_on(&matched, any, forwards),
		     1.15 * reads_on(&matched, forwards, forwards));
	matched_program_free(&matched);
}

/* Each function's entry runs in turn, and only then the rest of any. The code begins at `start`. */
static uint32_t reads_with_late_ends(const struct matched_program *matched,
				     enum deployment_kernel kernel, uint64_t start, uint64_t window)
{
	const struct program_function *functions = matched->program.functions;
	struct file_reads reads;
	uint64_t *addresses;
	struct order order;

	order_make(&order, matched, 1, NULL, LINKER_LLD, (struct deployment){ .kernel = kernel });
	addresses = predict_addresses(&order, &matched->program);
	file_reads_init(&reads, 1 << 14);
	file_reads_restart(&reads, (struct read_ahead){ .bytes = window });
	for (int is_whole = 0; is_whole < 2; is_whole++)
		for (size_t number = 0; number < FUNCTIONS; number++)
			for (uint64_t at = 0; at < (is_whole ? functions[number].size : 1);
			     at += 16)
				file_reads_touch(
					&reads,
					(uint32_t)((start + addresses[number] + at) / PAGE_BYTES));
	file_reads_free(&reads);
	free(addresses);
	order_free(&order);
	return reads.major_faults;
}

Test(collector_optimiser, the_end_of_a_large_function_costs_no_read_of_its_own)
{
	struct start_up start_up = { .weight = 1 };
	struct matched_program matched;
	uint64_t seed = 5, size = 0;

	make_program(&matched, &seed);
	for (uint32_t number = 0; number < FUNCTIONS; number++) {
		struct program_function *function = &matched.program.functions[number];

		function->address = size;
		function->size = number % 20 == 9 ? 5 * PAGE_BYTES : function->size;
		size += function->size;
		arrput(start_up.functions, number);
	}
	arrput(matched.start_ups, start_up);
	for (uint64_t window = 128 << 10; window <= 512 << 10; window *= 4) {
		const uint64_t most = size / window + 2;

		for (uint64_t start = 0; start < PAGE_BYTES; start += 1360)
			cr_expect_leq(reads_with_late_ends(&matched, KERNEL_ANY, start, window),
				      most);
		/* An older kernel reads backwards too, so an order for it leaves them there. */
		cr_expect_gt(reads_with_late_ends(&matched, KERNEL_READS_AROUND, 0, window), most);
	}
	matched_program_free(&matched);
}

Test(collector_optimiser, the_model_of_reads_follows_each_kernel)
{
	struct matched_program matched = { 0 };
	struct start_up start_up = { .weight = 1 };
	struct paging_cost onwards, centred;

	for (uint32_t page = 0; page < 4; page++) {
		arrput(matched.program.functions,
		       ((struct program_function){ .address = (64 + page * 6) << 12,
						   .size = 4097 }));
		arrput(start_up.functions, 3 - page);
	}
	arrput(matched.start_ups, start_up);
	onwards = paging_cost(&matched.program, NULL, &start_up, 1,
			      (struct read_ahead){ 1 << 17, .is_centred = false });
	centred = paging_cost(&matched.program, NULL, &start_up, 1,
			      (struct read_ahead){ 1 << 17, .is_centred = true });
	cr_expect(onwards.pages == 8 && onwards.blocks == 2 && onwards.reads == 4);
	cr_expect(centred.pages == 8 && centred.blocks == 2 && centred.reads == 2);
	matched_program_free(&matched);
}

Test(collector_optimiser, a_run_through_the_file_costs_an_older_kernel_one_fault_more)
{
	struct file_reads reads;

	file_reads_init(&reads, 1024);
	for (int is_centred = 0; is_centred < 2; is_centred++) {
		file_reads_restart(
			&reads, (struct read_ahead){ 32 * PAGE_BYTES, .is_centred = is_centred });
		for (uint32_t page = 100; page < 100 + 10 * 32 - 16; page++)
			file_reads_touch(&reads, page);
		cr_expect_eq(reads.major_faults, 10U + is_centred, "%u", reads.major_faults);
	}
	file_reads_free(&reads);
}

static uint8_t *damaged_copy(const char *path, uint64_t *seed)
{
	FILE *input = fopen(path, "re");
	uint8_t *bytes = NULL;

	cr_assert(input);
	for (int byte; (byte = getc(input)) != EOF;)
		arrput(bytes, (uint8_t)byte);
	fclose(input);
	for (uint64_t count = seeded_below(seed, 40); bytes && count > 0; count--)
		bytes[seeded_below(seed, arrlenu(bytes))] = (uint8_t)seeded_next(seed);
	return bytes;
}

/* Returns a file that is open, and has the name /proc/self/fd/N. */
static int open_damaged(const char *path, uint64_t *seed)
{
	const int fd = memfd_create("damaged", MFD_CLOEXEC);
	uint8_t *bytes = damaged_copy(path, seed);

	cr_assert(!write_fully(fd, bytes, arrlenu(bytes)));
	arrfree(bytes);
	return fd;
}

Test(collector_optimiser, damaged_programs_and_maps_still_give_a_sound_order)
{
	const bool is_chosen[8] = { true, true, true, true, true, true, true, true };
	struct read_report report;
	struct trace_set set;
	struct error error;
	size_t accepted = 0;
	FILE *input;

	ok("cc -O2 -ffunction-sections -I$SOURCE/probe $SOURCE/tests/targets/calls.c -o app "
	   "-Wl,-Map=map,-z,noseparate-code; onset record ./app");
	trace_set_init(&set);
	input = fopen("trace.onset", "re");
	cr_assert(input && !native_read(input, "trace", READ_ALL, &set, &report, &error));
	fclose(input);
	cr_assert(arrlenu(set.modules) <= COUNT_OF(is_chosen) && exercise_ordering(&set));
	for (uint64_t round = 0, seed = 3; round < 600; round++) {
		const int program_fd = open_damaged("app", &seed),
			  map_fd = open_damaged("map", &seed);
		char *map_path = memory_format("/proc/self/fd/%d", map_fd);
		struct program program;
		struct matched_program matched;
		struct link_map map;

		if (!link_map_read(map_path, &map, &error) &&
		    !survey_program(program_fd, "app", &program)) {
			matched_program_from_binary(&matched, &set, is_chosen, &program);
			cr_assert(exercise_program(&matched, &map,
						   (enum linker)(round % LINKER_MOLD)));
			matched_program_free(&matched);
			accepted++;
		}
		link_map_free(&map);
		free(map_path);
		close(program_fd);
		close(map_fd);
	}
	cr_expect_gt(accepted, 300);
	trace_set_free(&set);
}
