/* The two places where the probe changes glibc's own code. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Before the program runs. The loader will call `handler` whenever its list of modules changes. */
bool hook_loader(void (*handler)(void));

/* Makes this C library's mprotect show its calls to the probe, as a guard would. It may fail. */
void hook_mprotect(const struct link_map *libc);
/* The same for the C library that the program started with. */
void hook_first_mprotect(void);
