/* The reports of `onset show`. The set's images must be sorted. */
#pragma once

#include "formats/model/trace.h"

#include <stdio.h>

enum show_view {
	VIEW_BY_SIZE, /* the tree, unless it is too long to read */
	VIEW_TREE,
	VIEW_PROGRAMS,
};

struct show_options {
	enum show_view view;
	bool lists_calls;
	size_t columns; /* the width to fit; SIZE_MAX for none */
};

void show_text(FILE *output, const struct trace_set *set, const struct show_options *options);
void show_json(FILE *output, const struct trace_set *set, bool lists_calls);

/* Parts of show_text. */
void show_tree(FILE *output, const struct trace_set *set, const struct show_options *options);
/* The lines that follow an image's own in the tree. */
void show_calls(FILE *output, const struct trace_set *set, const struct trace_image *image,
		size_t columns);
