/* The kernel's names for this processor's system calls. */
#pragma once

struct system_call_names {
	unsigned first_number;
	const char *names; /* of consecutive numbers, each followed by a space */
};

/* From here on, all processors share their numbers. */
enum {
	FIRST_SHARED_CALL = 424,
};

extern const char shared_call_names[];

/* It ends with one that has no names. */
__attribute__((visibility("default"))) extern const struct system_call_names system_call_names[];
