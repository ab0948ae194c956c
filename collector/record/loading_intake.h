/* Fills an image's loading stream, from its probe's events and the kernel's records. */
#pragma once

#include "collector/perf/area_catalog.h"
#include "collector/record/dlopen_watch.h"
#include "collector/rings/ring_reader.h"

struct image;
struct image_reader;

/* What all the images of a recording share. */
struct loading_context {
	struct area_catalog *areas;
	char **subfolders; /* see library_search_subfolders */
};

/* These two do nothing in a recording without the stream. `path` has its links resolved. */
void loading_intake_see_program(const struct image_reader *reader, const char *path);
void loading_intake_see_call(const struct image_reader *reader, const struct seen_call *call);
/* For the kernel's record of a mapped file. */
void loading_intake_see_mapping(struct image *image, const struct perf_item *item);

/* For the events of probe/preload/loading.c and constructors.c. False for any other. */
bool loading_intake_take(const struct image_reader *reader, const struct ring_event *event);
/* For a complete image: adds its start-up, and the constructors that have not returned. */
void loading_intake_finish(const struct image_reader *reader);

struct loading_intake;
void loading_intake_free(struct loading_intake *intake);
