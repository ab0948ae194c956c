/* Symbol lookup without dlsym, which allocates, takes a lock and needs a running C library. */
#pragma once

#include "shm/os/base_name.h"

#include <link.h>
#include <stdbool.h>

/* The loader's list of modules. NULL under an unknown loader. */
const struct r_debug *loader_state(void);
/*
 * glibc's loader exports nothing to a program that needs no library, as a PIE of Go's. This takes
 * the list from the program's dynamic section.
 */
bool loader_find_without_libc(const ElfW(Phdr) * segments, size_t count);
bool loader_is_musl(void);
/* The module that this code is part of. */
struct link_map *loader_own_module(void);
/* The module with this dynamic section, or NULL. */
struct link_map *loader_module_of(const void *dynamic);
/* The value of a dynamic tag, or 0. */
uint64_t loader_tag(const ElfW(Dyn) * dynamic, int64_t tag);
/* What such a tag points to, or NULL. */
const void *loader_table(uint64_t bias, const ElfW(Dyn) * dynamic, int64_t tag);

void *symbol_find_in(uint64_t bias, const ElfW(Dyn) * dynamic, const char *name);
/* The definition that the program uses. */
void *symbol_find_first(const char *name);
/* The definition in the first library that also defines `neighbour`. */
void *symbol_find_beside(const char *neighbour, const char *name);
/* The definition that the program would use without us. It is kept in `cache`. */
void *symbol_find_next(const char *name, void **cache);

/* NEXT(execve)(path, argv, envp) calls the function that our execve stands in for. */
#define NEXT(name)                                                                                 \
	({                                                                                         \
		static void *cache;                                                                \
		(__typeof__(&(name)))symbol_find_next(#name, &cache);                              \
	})

#define EXPORTED __attribute__((visibility("default")))
