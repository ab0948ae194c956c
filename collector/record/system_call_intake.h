/*
 * Fills an image's syscalls stream: pairs each call with its return, and follows descriptors, so
 * that a read has the path that was opened.
 */
#pragma once

#include "collector/binary/unwinder.h"
#include "collector/record/system_call_catalog.h"
#include "collector/rings/ring_reader.h"
#include "formats/model/system_calls.h"

struct image;
struct image_reader;
struct kernel_intake;

struct open_call {
	uint32_t key;	 /* its token */
	uint32_t thread; /* as the C library has it, which `call` may have corrected */
	int32_t first_argument;
	enum descriptor_use use;
	struct traced_call call;
	struct stack_copy *stack; /* or NULL */
};

struct system_call_intake {
	struct open_call *open;	       /* a map */
	struct open_call *with_stacks; /* an array of those that wait for their callers' names */
	struct {
		uint32_t key;
	} * cloning; /* a set of the threads that are in a clone */
	struct open_file {
		int32_t key;
		text_id text;
		char *path;
	} * files; /* a map, by descriptor */
	uint32_t first_thread;
};

/* For EVENT_SYSTEM_CALL, EVENT_RETURN and EVENT_CALLER. False if the event makes no sense. */
bool system_call_intake_take(const struct image_reader *reader, const struct ring_event *event);
/* Call it once the kernel's records have been read up to the events that were taken. */
void system_call_intake_name_callers(struct kernel_intake *kernel,
				     const struct image_reader *reader);
/* For a complete image: adds the calls that have not returned. */
void system_call_intake_finish(const struct image_reader *reader);
void system_call_intake_free(struct system_call_intake *intake);
