#include "collector/export/csv_cells.h"

#include "collector/report/text.h"
#include "formats/base/bytes.h"

#include <inttypes.h>
#include <math.h>

static void begin_cell(struct csv_writer *writer)
{
	if (writer->is_in_row)
		fputc_unlocked(',', writer->output);
	writer->is_in_row = true;
}

/* Some spreadsheets trim spaces first. Tabs and returns never get here unescaped. */
static bool starts_formula(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@", *text);
}

void csv_text(struct csv_writer *writer, const char *text)
{
	begin_cell(writer);
	if (!text)
		return;
	fputs_unlocked(starts_formula(text) ? "\"'" : "\"", writer->output);
	for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
		char *part = memory_copy(text, (size_t)(quote - text));

		text_print(writer->output, part);
		fputs_unlocked("\"\"", writer->output);
		free(part);
	}
	text_print(writer->output, text);
	fputc_unlocked('"', writer->output);
}

void csv_optional_number(struct csv_writer *writer, bool is_known, uint64_t value)
{
	begin_cell(writer);
	if (is_known)
		fprintf(writer->output, "%" PRIu64, value);
}

void csv_number(struct csv_writer *writer, uint64_t value)
{
	csv_optional_number(writer, true, value);
}

void csv_optional_signed(struct csv_writer *writer, bool is_known, int64_t value)
{
	begin_cell(writer);
	if (is_known)
		fprintf(writer->output, "%" PRId64, value);
}

void csv_real(struct csv_writer *writer, double value)
{
	begin_cell(writer);
	if (isfinite(value))
		fprintf(writer->output, "%.15g", value);
}

void csv_end_row(struct csv_writer *writer)
{
	fputc_unlocked('\n', writer->output);
	writer->is_in_row = false;
}
