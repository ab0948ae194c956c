/* What lookout.c and lookout_polling.c share. No other file includes this. */
#pragma once

#include "collector/os/process_facts.h"
#include "collector/record/lookout.h"

struct followed {
	const struct process *process;
	bool has_gap; /* the kernel's records of it ended early, or may lack a thread */

	/* Its latest exec in the kernel's records. */
	uint64_t exec_count, exec_ns;
	char name[16];
	char *arguments; /* an array, read but not yet kept */

	/* If it is polled. */
	bool has_probe;
	struct process_stat seen; /* at the last poll */
};

struct followed *lookout_find(struct lookout *lookout, int pid);
/* Claims and watches the process, unless that has been done. The rest is as for news_followed. */
struct followed *lookout_add(struct lookout *lookout, int pid, int ppid, uint32_t run);
/* Adds an entry for the program that the table was last told that the process had exec'd. */
struct program_names *lookout_name_last_exec(struct lookout *lookout);

/* With `is_unnamed`, any program that it has exec'd since its fork is news. */
void lookout_start_polling(struct lookout *lookout, struct followed *followed, bool is_unnamed);
