/* Works out what a blocked thread waits for, and who could end the wait. */
#pragma once

#include "collector/waits/thread_files.h"
#include "formats/model/waits.h"

#include <limits.h>

struct wait_description {
	struct wait_facts facts; /* without its two texts, which are these */
	bool is_in_system_call;
	char call[48];
	char subject[PATH_MAX];
};

struct blocked_thread {
	struct thread_id id;
	struct blocked_call call;
	uint64_t since_ns;
	const int *pids; /* an array of the recording's live processes */
};

void wait_describe(const struct blocked_thread *thread, struct wait_description *description);

/* Adds one who may end the wait. With too many to list, anyone may. */
void wait_add_partner(struct wait_facts *facts, int id);
