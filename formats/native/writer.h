/*
 * Writes one sequence of a native trace file. Each text, module, function and run is written once,
 * and gets the next number of its kind. Records gather in memory until the next flush.
 */
#pragma once

#include "formats/base/error.h"
#include "formats/base/output_file.h"
#include "formats/model/stream_writer.h"

struct native_writer;

/* `sequence` must differ from that of any other writer of the same file. */
struct native_writer *native_writer_new(struct output_file *file, uint64_t sequence);
void native_writer_free(struct native_writer *writer);

text_id native_write_text(struct native_writer *writer, const void *bytes, size_t size);
/* These two reuse an equal text that came through them. NULL gives NO_TEXT. */
text_id native_intern(struct native_writer *writer, const void *bytes, size_t size);
text_id native_intern_string(struct native_writer *writer, const char *string);
/* The same for a reason's words, with its code beside them. NULL gives NO_TEXT. */
text_id native_intern_reason(struct native_writer *writer, const struct reason *reason);

uint32_t native_write_module(struct native_writer *writer, const struct trace_module *module);
uint32_t native_write_function(struct native_writer *writer, const struct trace_function *function);
uint32_t native_write_run(struct native_writer *writer, const struct trace_run *run);
/* Adds to the events of a run what is known only after it. */
void native_write_run_flags(struct native_writer *writer, uint32_t run, uint32_t flags);
/* An area may be written again with more in it. Readers join the two. */
uint32_t native_write_area(struct native_writer *writer, const struct trace_area *area);
uint32_t native_write_label(struct native_writer *writer, const struct trace_label *label);
/* If the stream's one block is full, writes it ahead of its image, and frees it. */
void native_write_full_block(struct native_writer *writer, struct trace_image *image,
			     struct stream_writer *stream);
/* The same for all but the last `held` of a stream's blocks. */
void native_write_old_blocks(struct native_writer *writer, struct trace_image *image,
			     struct stream_writer *stream, size_t held);
void native_write_image(struct native_writer *writer, const struct trace_image *image);

/* Checks a file that is appended to, or starts an empty one. */
int native_begin(struct native_writer *writer, struct error *error);

/* After a failure the writer drops all that it is given, and these two repeat the error. */
int native_flush(struct native_writer *writer, struct error *error);
int native_finish(struct native_writer *writer, const struct trace_totals *totals,
		  struct error *error);

/* Writes a whole set. The same set gives the same bytes. */
int native_write_set(struct output_file *file, const struct trace_set *set, struct error *error);
