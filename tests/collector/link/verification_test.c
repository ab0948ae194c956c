/* The judgement of a link, on made-up programs. */
#include "collector/link/verification.h"

#include <criterion/criterion.h>
#include <stdio.h>

TestSuite(collector_verification, .timeout = 60);

enum {
	FUNCTIONS = 40,
	SIZE = 1024,
	FAR = 1 << 20,
};

/* All its functions are called in turn. The first `close` touch, and the others lie far apart. */
static struct matched_program make_program(uint32_t close)
{
	struct matched_program matched = { .has_sizes = true };
	struct start_up start_up = { .weight = 1 };

	for (uint32_t number = 0; number < FUNCTIONS; number++) {
		const uint64_t address = (uint64_t)number * (number < close ? SIZE : FAR);
		char name[16];

		arrput(matched.program.functions,
		       ((struct program_function){ .address = address, .size = SIZE }));
		snprintf(name, sizeof(name), "f%u", number);
		program_add_name(&matched.program, name);
		arrput(start_up.functions, number);
	}
	arrput(matched.start_ups, start_up);
	return matched;
}

static struct verification verify(uint32_t close_before, uint32_t close_after)
{
	struct matched_program plain = make_program(close_before);
	struct matched_program ordered = make_program(close_after);
	struct verification verification;
	struct order order;

	order_make(&order, &plain, 1, NULL, LINKER_LLD, (struct deployment){ 0 });
	verification = verify_link(&order, &plain, &ordered.program, false,
				   (struct read_ahead){ .bytes = 128 << 10 });
	order_free(&order);
	matched_program_free(&plain);
	matched_program_free(&ordered);
	return verification;
}

Test(collector_verification, a_link_that_follows_the_order_reaches_the_floor)
{
	const struct verification seen = verify(0, FUNCTIONS);

	cr_expect_eq(seen.finding, FINDING_ORDERED);
	cr_expect_eq(seen.followed, FUNCTIONS);
	cr_expect(seen.costs.before.reads == FUNCTIONS && seen.costs.after.reads == 1);
	cr_expect(seen.costs.after.pages == seen.costs.floor.pages);
}

Test(collector_verification, one_gap_in_ten_may_stay)
{
	const struct verification partly = verify(0, FUNCTIONS - 6);

	cr_expect_eq(verify(0, FUNCTIONS - 5).finding, FINDING_ORDERED);
	cr_expect_eq(partly.finding, FINDING_PARTLY_ORDERED);
	cr_expect(partly.stretches_before == FUNCTIONS && partly.stretches_after == 7);
	cr_expect_eq(verify(0, 2).finding, FINDING_NO_GAIN);
}

Test(collector_verification, a_link_may_cost_as_much_as_the_plain_one_but_no_more)
{
	cr_expect_eq(verify(FUNCTIONS, FUNCTIONS).finding, FINDING_ORDERED);
	cr_expect_eq(verify(FUNCTIONS, FUNCTIONS - 5).finding, FINDING_WORSE);
}
