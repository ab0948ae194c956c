/* The places where the probe changes glibc's own code. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Before the program runs. The loader will call `handler` whenever its list of modules changes. */
bool hook_loader(void (*handler)(void));

/* Puts a guard before SYS_mprotect or SYS_execve in this C library. It may fail. */
bool hook_libc(const struct link_map *libc, long number);
/* The same for the C library that the program started with. */
bool hook_first_libc(long number);
