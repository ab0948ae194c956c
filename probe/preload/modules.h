/* Arms each module as the loader brings it in, before its constructors run. */
#pragma once

#include "probe/preload/inquiry.h"

/* Arms what is loaded now and watches for more. */
void modules_start(const struct program_facts *program);

/* Restores every armed entry in [start, end), and reports how many will now go unseen. */
void modules_disarm(uint64_t start, uint64_t end);
