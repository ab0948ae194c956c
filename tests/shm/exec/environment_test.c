#include "shm/exec/environment.h"
#include "shm/exec/session.h"
#include "tests/support/harness.h"

#include <stdlib.h>

#define PROBE "/opt/" PROBE_FILE_NAME

static const char *applied(char *const *environment, struct environment_change change)
{
	static char text[512];
	void *memory = malloc(environment_size(environment, &change));
	char *end = text;

	*end = '\0';
	for (char **entry = environment_apply(environment, &change, memory); *entry; entry++)
		end = stpcpy(stpcpy(end, *entry), ";");
	free(memory);
	return text;
}

Test(shm_environment, the_probe_goes_in_front_of_other_preloads_and_replaces_another_probe)
{
	char *before[] = { "A=1", "LD_PRELOAD=a.so /old/" PROBE_FILE_NAME ":b.so", "B=2", NULL };

	expect_text(applied(before, (struct environment_change){ PROBE, "ONSET_SESSION=x" }),
		    "A=1;B=2;LD_PRELOAD=" PROBE ":a.so:b.so;ONSET_SESSION=x;");
	expect_text(applied(NULL, (struct environment_change){ PROBE, "ONSET_SESSION=x" }),
		    "LD_PRELOAD=" PROBE ";ONSET_SESSION=x;");
}

Test(shm_environment, taking_the_probe_out_leaves_no_trace_of_it)
{
	char *alone[] = { "LD_PRELOAD=" PROBE, "ONSET_SESSION=x", "LD_PRELOADED=1", NULL };
	char *shared[] = { "LD_PRELOAD=" PROBE ":a.so", NULL };

	expect_text(applied(alone, (struct environment_change){ 0 }), "LD_PRELOADED=1;");
	expect_text(applied(shared, (struct environment_change){ 0 }), "LD_PRELOAD=a.so;");
}

Test(shm_environment, the_largest_session_survives_and_a_malformed_one_is_ignored)
{
	const struct session largest = { UINT64_MAX, UINT64_MAX, UINT32_MAX,
					 UINT32_MAX, UINT32_MAX, true };
	char entry[SESSION_ENTRY_SIZE];
	struct session found;

	session_format(&largest, entry);
	cr_assert(session_find((char *[]){ entry, NULL }, &found));
	cr_expect(found.secret == UINT64_MAX && found.run == UINT32_MAX && found.avoids_sockets);
	cr_expect_not(session_find((char *[]){ "ONSET_SESSION=1-2-3", NULL }, &found));
	cr_expect_not(session_find((char *[]){ "ONSET_SESSION=", NULL }, &found));
}
