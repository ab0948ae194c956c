/* Puts the events of every kind on the tracks of their process, by the shape of the kind. */
#pragma once

#include "collector/export/chrome_events.h"
#include "formats/model/event_kind.h"

/* Viewers sort a process's tracks by this. */
enum track_position {
	POSITION_PROCESS,
	POSITION_MAIN_THREAD,
	POSITION_THREAD,
	POSITION_POINTS,
	POSITION_THREAD_POINTS,
};

/* The pointers are maps, and last through all of the process's images. */
struct chrome_process {
	struct chrome_track own; /* of its images, phases and milestones */
	struct {
		struct span_track_key {
			const struct event_kind *kind; /* NULL for the tracks that kinds share */
			uint32_t thread, track;
		} key;
		uint64_t value;
	} * thread_tids;
	struct {
		struct point_track_key {
			const struct event_kind *kind;
			uint64_t thread; /* 0 for the main one, and where it is unknown */
		} key;
		uint64_t value;
	} * point_tids;
	struct {
		const struct event_variant *key;
		uint64_t value;
	} * counts;
};

struct chrome_streams {
	struct chrome_writer *writer;
	const struct trace_set *set;
	struct {
		struct function_key {
			text_id symbol, module;
			uint64_t address;
		} key;
		char *value;
	} * function_names; /* a map, since a batch calls the same few again and again */
};

void chrome_put_streams(struct chrome_streams *streams, struct chrome_process *process,
			const struct trace_image *image);
void chrome_process_free(struct chrome_process *process);
void chrome_streams_free(struct chrome_streams *streams);
