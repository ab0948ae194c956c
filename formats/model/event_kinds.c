#include "formats/model/event_kinds.h"

#include "formats/model/cpu.h"
#include "formats/model/faults.h"
#include "formats/model/imports.h"
#include "formats/model/loading.h"
#include "formats/model/marks.h"
#include "formats/model/not_reset.h"
#include "formats/model/preparations.h"
#include "formats/model/regions.h"
#include "formats/model/system_calls.h"
#include "formats/model/waits.h"

const struct event_kind *const event_kinds[] = {
	&mark_events,	     &region_events,	  &call_events,	   &not_reset_events,
	&fault_events,	     &preparation_events, &cpu_events,	   &wait_events,
	&system_call_events, &import_events,	  &loading_events, NULL,
};

const struct event_kind *event_kind_named(const char *name, size_t length)
{
	event_kinds_each(kind)
		if (strlen(kind->name) == length && !memcmp(kind->name, name, length))
			return kind;
	return NULL;
}

uint32_t events_of_time(void)
{
	uint32_t flags = 0;

	event_kinds_each(kind)
		flags |= kind->run_flag & TRACE_TIME;
	return flags;
}

bool events_are_recorded(const struct trace_set *set, const struct trace_image *image,
			 const struct event_kind *kind)
{
	return kind->is_recorded ? kind->is_recorded(set, image) : trace_has_stream(image, kind);
}

void events_decode_shape(const struct trace_set *set, const struct trace_image *image,
			 enum event_shape shape, event_handler *handler, void *context)
{
	event_kinds_each(kind)
		if (kind->shape == shape)
			kind->decode(set, image, handler, context);
}
