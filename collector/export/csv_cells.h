/* The syntax of CSV. A cell from a target can neither leave its place nor become a formula. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct csv_writer {
	FILE *output;
	bool is_in_row;
};

/* NULL and what is not known give an empty cell. */
void csv_text(struct csv_writer *writer, const char *text);
void csv_number(struct csv_writer *writer, uint64_t value);
void csv_optional_number(struct csv_writer *writer, bool is_known, uint64_t value);
void csv_optional_signed(struct csv_writer *writer, bool is_known, int64_t value);
void csv_real(struct csv_writer *writer, double value);
void csv_end_row(struct csv_writer *writer);
