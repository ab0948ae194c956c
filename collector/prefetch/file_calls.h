/* What the system calls of a traced thread mean for the use of files. */
#pragma once

#include "collector/prefetch/mapped_files.h"

struct file_call {
	int thread;
	bool is_native; /* its number is one of this build's */
	uint64_t number, arguments[6];
};

/* Collects the touched pages that the call may take out of the page tables. */
void file_call_enter(const struct file_call *call, struct mapped_files *mapped);
/* For one that has succeeded. */
void file_call_exit(const struct file_call *call, uint64_t result, struct mapped_files *mapped);
