#include "probe/core/following.h"

#include "probe/core/recorder.h"

static bool ask(struct follow_request request)
{
	struct reply reply;
	uint64_t start_ns;

	if (!recorder_is_ready() || recorder_is_restricted())
		return false;
	start_ns = recorder_now();
	if (!handover_ask_to_follow(recorder_handover(), request, &reply))
		return false;
	if (reply.was_prepared) {
		const uint64_t end_ns = recorder_now();

		recorder_put_at(EVENT_FOLLOW_WAIT, (uint32_t)((end_ns - start_ns) / 1000), end_ns);
	}
	return reply.status == ARM_DONE;
}

bool follow_from_now(uint32_t flags)
{
	/* It, or an ancestor, asked before it was restricted. */
	if (recorder_is_restricted() ||
	    (recorder_is_ready() && recorder_handover()->session.avoids_sockets))
		return handover_is_followed();
	if (ask((struct follow_request){ .flags = flags }))
		return true;
	recorder_note(NOTE_CHILDREN_UNSEEN, 1);
	return false;
}

bool follow_before_launch(enum unprobed_reason unprobed_reason, bool is_spawn)
{
	if (!unprobed_reason_hides_children(unprobed_reason) || handover_is_followed())
		return false;
	ask((struct follow_request){ .flags = is_spawn ? FOLLOW_BEFORE_SPAWN : 0,
				     .unprobed_reason = unprobed_reason });
	return true;
}

void follow_spawned(enum unprobed_reason unprobed_reason, int32_t child)
{
	if (unprobed_reason_hides_children(unprobed_reason) && !handover_is_followed())
		ask((struct follow_request){ .spawned = child });
}
