#include "formats/base/containers.h"
#include "formats/base/intervals.h"
#include "tests/support/seeded.h"

#include <criterion/criterion.h>

TestSuite(formats_intervals, .timeout = 60);

enum {
	SPAN = 40
};

static void expect_sums(const struct interval *united, const bool *is_covered, uint64_t start,
			uint64_t end)
{
	uint64_t overlap = 0, within = 0;

	for (uint64_t at = start; at < end; at++)
		overlap += is_covered[at];
	array_each(one, united)
		if (one->start_ns >= start && one->end_ns <= end)
			within += one->end_ns - one->start_ns;
	cr_assert(intervals_overlap(united, start, end) == overlap &&
			  intervals_within(united, start, end) == within,
		  "from %zu to %zu", (size_t)start, (size_t)end);
}

Test(formats_intervals, sums_agree_with_a_count_of_each_instant)
{
	uint64_t seed = 1;

	for (size_t round = 0; round < 100; round++) {
		struct interval *intervals = NULL;
		bool is_covered[SPAN] = { false };

		for (size_t left = round % 9; left; left--) {
			const uint64_t start = seeded_below(&seed, SPAN - 8);
			const uint64_t end = start + seeded_below(&seed, 8);

			arrput(intervals, ((struct interval){ start, end, 0 }));
			memset(is_covered + start, true, end - start);
		}
		intervals_unite(intervals);
		for (uint64_t start = 0; start < SPAN; start++)
			for (uint64_t end = 0; end < SPAN; end++)
				expect_sums(intervals, is_covered, start, end);
		arrfree(intervals);
	}
}
