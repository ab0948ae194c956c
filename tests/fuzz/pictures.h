/* Draws and exports whatever set a reader accepted. */
#pragma once

#include "collector/export/chrome.h"
#include "collector/export/csv.h"
#include "collector/page/page.h"

static inline bool exercise_pictures(FILE *sink, const struct trace_set *set)
{
	struct error error;
	uint8_t *page = NULL;
	const int result = page_render(set, (char *[]){ "input" }, 1, &page, &error);

	arrfree(page);
	chrome_print(sink, set);
	for (const struct csv_table *table = csv_tables; table->name; table++)
		csv_print(sink, table, set, 0);
	return !result;
}
