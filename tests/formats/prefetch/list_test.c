#include "formats/prefetch/list.h"
#include "tests/fuzz/exercises.h"
#include "tests/support/harness.h"
#include "tests/support/seeded.h"

SHELL_SUITE(formats_prefetch_list);

#define SAMPLE "$SOURCE/tests/data/version-1.prefetch"

Test(formats_prefetch_list, a_list_of_version_1_is_read)
{
	static struct list_reader reader;
	static struct list_entry entry;
	static const struct page_span expected[] = { { 200, 200 }, { 7, 9 } };
	size_t found = 0;

	cr_assert_eq(list_open(&reader, ok("echo " SAMPLE)), 0);
	for (enum list_item item; (item = list_next(&reader, &entry)) != LIST_END;) {
		cr_assert_eq(item, LIST_ENTRY);
		if (strcmp(entry.path, "/opt/app/first run.db") != 0)
			continue;
		cr_assert(found < 2 && entry.size == 1 << 20 && entry.range_count == 1);
		cr_expect(!memcmp(entry.ranges, &expected[found++], sizeof(*expected)));
	}
	cr_expect_eq(found, 2);
	list_close(&reader);
	ok("grep -F 'é\\134\\012' " SAMPLE " >line; read size time rest <line; name=$'café\\\\\\n';"
	   "truncate -s $size \"$name\"; touch -d @$time \"$name\";"
	   "{ head -n 1 " SAMPLE "; sed \"s|/opt/app|$PWD|\" line; } >list;"
	   "onset prefetch --check list 2>&1 | grep -q 'of 1 file '");
}

Test(formats_prefetch_list, any_damage_leaves_only_sound_entries)
{
	static const char telling[] = "09-, \n\\/#\r";
	const char *whole = ok("cat " SAMPLE);
	const size_t size = strlen(whole);
	size_t accepted = 0;
	uint8_t bytes[4096];
	uint64_t seed = 17;

	cr_assert(size < sizeof(bytes));
	for (size_t cut = 0; cut <= size; cut++)
		cr_expect_eq(exercise_list((const uint8_t *)whole, cut),
			     cut >= strlen(LIST_MAGIC " 1"));
	for (int round = 0; round < 2000; round++) {
		memcpy(bytes, whole, size + 1);
		for (int change = 0; change < 4; change++)
			bytes[seeded_below(&seed, size)] =
				round % 2 ? (uint8_t)seeded_next(&seed)
					  : (uint8_t)telling[seeded_below(&seed, sizeof(telling))];
		accepted += exercise_list(bytes, size);
	}
	cr_expect_gt(accepted, 1000);
}
