/* How --module and --modules name a module. */
#pragma once

#include <stdbool.h>

const char *base_name(const char *path);

/* Matches a glob against the whole path, its base name, and `alias`, which may be NULL. */
bool module_matches(const char *pattern, const char *path, const char *alias);
