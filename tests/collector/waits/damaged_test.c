/* Explaining stored traces of scripts that run `sleep`, whole and damaged. */
#include "formats/base/containers.h"
#include "tests/fuzz/exercises.h"
#include "tests/support/harness.h"
#include "tests/support/seeded.h"

#include <stdio.h>

SHELL_SUITE(collector_stored_waits);

enum {
	ROUNDS = 600
};

static const char *const names[] = { "version-3-time.onset", "version-3-polled.onset",
				     "version-3-loading.onset" };

Test(collector_stored_waits, they_are_explained_without_their_programs)
{
	for (size_t index = 0; index < COUNT_OF(names); index++)
		ok("onset explain --json $SOURCE/tests/data/%s | jq -e '.causes | "
		   "map(select(.state == \"sleep\"))[0] | .program == \"/usr/bin/sleep\" and .ns > "
		   "8e6 and "
		   ".detail == \"clock_nanosleep\"'",
		   names[index]);
}

Test(collector_stored_waits, nonsense_behind_a_valid_checksum_still_gives_a_path_without_gaps)
{
	static uint8_t whole[1 << 16], bytes[sizeof(whole)];
	uint64_t seed = 15;

	for (size_t index = 0; index < COUNT_OF(names); index++) {
		FILE *file = fopen(ok("echo $SOURCE/tests/data/%s", names[index]), "re");
		size_t size, accepted = 0;

		cr_assert(file);
		size = fread(whole, 1, sizeof(whole), file);
		fclose(file);
		cr_assert(size > 100 && exercise_trace(whole, size));
		for (int round = 0; round < ROUNDS; round++) {
			memcpy(bytes, whole, size);
			for (int change = 0; change <= round % 3; change++)
				bytes[seeded_below(&seed, size)] ^=
					(uint8_t)(1 << seeded_below(&seed, 7));
			accepted += exercise_trace(bytes, size);
		}
		cr_expect_gt(accepted, ROUNDS / 10);
	}
}
