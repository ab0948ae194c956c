/*
 * The cost model of reads. A fault on code reads the file from there onwards. So a block of code is
 * free to a scenario that has touched something shortly before it in the file, and earlier in time:
 * the nearer, the likelier that one read brought both.
 */
#pragma once

#include "collector/order/demand.h"

enum {
	/* Read-ahead differs between machines, so the order is made for both of these. */
	SHORT_READ = 128 << 10,
	LONG_READ = 512 << 10,
};

/* Neighbouring needs, as each scenario meets them. */
struct block {
	float size;
	union per_scenario chance, first_time, last_time;
	union per_scenario exposure; /* the chance that nothing before it has read it ahead */
	bool is_exposed;
};

struct block block_empty(void);
void block_add(const struct demand *demand, struct block *block, const struct need *need);

/*
 * The reads that `count` blocks save one that lies `gap` after the last of them, by weight.
 * `exposure` is that block's, and becomes what is left of it.
 */
float block_shelter(const struct demand *demand, const struct block *blocks, size_t count,
		    float gap, const struct block *block, union per_scenario *exposure);
