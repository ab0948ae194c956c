/* Finds memory that a jump reaches from all of some code. */
#pragma once

#include <stdint.h>

/* All are whole pages. */
struct stub_area {
	uint64_t text_start, text_end;
	uint64_t size;
};

/* These return the start of new, writable memory, or an error. */
long stub_area_reserve_at(const struct stub_area *area, uint64_t start);
/* In any gap in reach, as when a huge reservation has taken the planned place. */
long stub_area_reserve_nearby(const struct stub_area *area);
