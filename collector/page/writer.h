/* Writes the page's data as JSON. assets/data.js describes its layout. */
#pragma once

#include "collector/report/json.h"

#include <stddef.h>

/* The limits at full detail. docs/reports.md lists them. */
enum {
	LIMIT_TEXT_COLUMNS = 1000,
	LIMIT_FUNCTIONS = 20000,
	LIMIT_ROWS = 2000,    /* of any other table */
	LIMIT_FRAMES = 10000, /* of each flame graph */
	LIMIT_RUNS = 12,
	/* These six are shared out among the runs that are drawn. */
	LIMIT_IMAGES = 6000,
	LIMIT_SPANS = 24000,
	LIMIT_STRETCHES = 12000, /* of the critical path */
	LIMIT_MARKS = 6000,
	LIMIT_COMMAND_BYTES = 1 << 20,
	LIMIT_BURST_PARTS = 12000,
	LIMIT_MAPS = 40,
	LIMIT_CELLS = 50000, /* in all the maps of one kind */
};

struct page_writer {
	yajl_gen json;
	double detail; /* the share of each limit that applies */
	struct {
		char *key;
		bool value; /* unused */
	} * texts;	    /* a map, whose order numbers them */
};

/* These two begin and end the outermost object. Closing returns 0 or a negative errno. */
void page_writer_open(struct page_writer *writer, FILE *output, double detail);
int page_writer_close(struct page_writer *writer, FILE *output);

/* Writes the text's number, so that each is stored once. NULL gives null. */
void page_put_text(struct page_writer *writer, const char *key, const char *text);
/* The same, and frees it. */
void page_take_text(struct page_writer *writer, const char *key, char *text);

size_t page_limit(const struct page_writer *writer, size_t full_limit);
/* A list keeps its total, so that the page can say what it leaves out. */
void page_begin_list(struct page_writer *writer, const char *key, size_t total);
void page_end_list(struct page_writer *writer);

/* Writes the members of one row. */
typedef void page_row_writer(struct page_writer *writer, const void *context, const void *row);

/* A list of objects, from as many of an array's first elements as the limit allows. */
#define page_put_list(writer, key, array, full_limit, put_row, context)                            \
	page_put_rows(writer, key, array, arrlenu(array), sizeof(*(array)), full_limit, put_row,   \
		      context)
void page_put_rows(struct page_writer *writer, const char *key, const void *rows, size_t count,
		   size_t row_size, size_t full_limit, page_row_writer *put_row,
		   const void *context);
