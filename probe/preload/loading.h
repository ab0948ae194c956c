/* Tells the collector what the loader has done for each module, and has its constructors timed. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Before the program runs. The others do nothing unless this has been called. */
void loading_start(char *const *environment);

void loading_expect_dlopen(int flags);
/* The loader has begun to add modules, or to remove some. */
void loading_see_change(bool is_adding);
/* For each new module, in the loader's order. */
void loading_add(const struct link_map *map);
/* Once those that the program starts with have been added. */
void loading_end_start_up(void);
