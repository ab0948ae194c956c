#include "collector/record/injection_intake.h"

#include <poll.h>

/* It has then gone on, and a tracer would find it anywhere. */
static bool has_given_up(const struct peer *peer)
{
	return poll(&(struct pollfd){ .fd = peer->socket, .events = POLLRDHUP }, 1, 0);
}

void injection_intake_request(struct injector *injector, const struct peer *peer,
			      const struct injection_request *request, void *asker)
{
	/* In another pid namespace, only a main thread can be found. */
	const int thread = request->thread == request->pid ? peer->pid
			   : request->pid == peer->pid	   ? request->thread
							   : 0;

	if (request->action == INJECT_NOTHING)
		injector_release(injector, thread, asker);
	else
		listener_reply(
			asker,
			&(struct reply){ .status = !thread || has_given_up(peer) ||
						   !injector_seize(injector, peer->pid, thread,
								   request->action) },
			-1);
}

void injection_intake_released(void *asker)
{
	listener_reply(asker, &(struct reply){ 0 }, -1);
}
