/* The kernel's names for this processor's system calls. */
#pragma once

struct system_call_names {
	unsigned first_number;
	const char *names; /* of consecutive numbers, each followed by a space */
};

/* It ends with one that has no names. A processor on which nothing is armed does not define it. */
__attribute__((visibility("default"))) extern const struct system_call_names system_call_names[];
