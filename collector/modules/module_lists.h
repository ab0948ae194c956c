/*
 * Remembers, in the cache, which modules a program needs prepared. Only its loader can tell, and
 * asking that takes a third as long as a whole recording of a small program.
 *
 * A list is only a hint. If one is out of date, a module is prepared when a process asks for it.
 */
#pragma once

#include "collector/modules/cache.h"

/* Stands for all that a list depends on. `patterns` is an array, as for the module catalog. */
uint64_t module_list_key(const struct file_identity *program, const char **patterns);

/* Whether there is such a list, and the cache has an entry for each of its files as it is now. */
bool module_list_is_prepared(const struct cache *cache, uint64_t key);
/* `paths` is an array. */
void module_list_store(const struct cache *cache, uint64_t key, const char **paths);
