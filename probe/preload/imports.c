#include "probe/preload/imports.h"

#include "probe/core/recorder.h"

uint32_t import_begin(const char *name, uint64_t time_ns)
{
	static uint32_t count;
	/* Relaxed: the tokens only have to differ. */
	const uint32_t number = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
	const struct event_import event = {
		.token = number % (IMPORT_HAS_FAILED - 1) + 1,
		.thread = recorder_thread_id(),
	};

	recorder_describe(EVENT_IMPORT, time_ns, &event, sizeof(event),
			  (const char *[]){ name, NULL }, NULL);
	return event.token;
}

void import_end(uint32_t token, bool has_failed)
{
	recorder_put(EVENT_IMPORT_END, token | (has_failed ? IMPORT_HAS_FAILED : 0));
}
