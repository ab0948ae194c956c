#include "collector/rings/mark_watch.h"

#include "collector/rings/hello_clock.h"
#include "collector/rings/probe_session.h"
#include "collector/rings/ring_survey.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum {
	MAX_CONNECTIONS = 64
};

struct mark_message {
	uint64_t secret, name_hash, time_ns;
	uint64_t origin_ns; /* of the sender's clock; the first release ends before it */
};

static socklen_t datagram_address(const struct session *session, struct sockaddr_un *address)
{
	return channel_address(&(struct session){ .name = ~session->name }, address);
}

void mark_watch_tell(const char *mark, char *const *environment)
{
	struct mark_message message = { 0, XXH3_64bits(mark, strlen(mark)), monotonic_ns(),
					clock_origin(NULL) };
	struct sockaddr_un address;
	struct session session;
	socklen_t size;
	int fd;

	if (!session_find(environment, &session))
		return;
	message.secret = session.secret;
	size = datagram_address(&session, &address);
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd >= 0)
		sendto(fd, &message, sizeof(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
		       size);
	sys_close(fd);
}

static void on_datagram(void *context, struct watch *socket)
{
	struct mark_watch *watch = context;
	struct mark_message message;
	ssize_t size;

	while ((size = recv(socket->fd, &message, sizeof(message), MSG_DONTWAIT)) >= 0) {
		if (size < (ssize_t)offsetof(struct mark_message, origin_ns) ||
		    message.secret != watch->session.secret ||
		    message.name_hash != XXH3_64bits(watch->mark, strlen(watch->mark)))
			continue;
		/* Both origins are of this moment, so only a time namespace sets them apart. */
		if (size == sizeof(message))
			message.time_ns += message.origin_ns - clock_origin(NULL);
		watch->seen_ns = earlier_of(watch->seen_ns, message.time_ns);
	}
	event_loop_watch(watch->loop, socket);
}

static void add_ring(struct mark_watch *watch, int pid, uint32_t slot, uint64_t owner,
		     uint64_t shift_ns)
{
	struct watched_ring ring = { .slot = slot, .pid = pid };

	ring_pool_hear_of(&watch->pool, owner);
	if (!ring_pool_attach(&watch->pool, slot, owner, &ring.cursor))
		return;
	ring.cursor.shift_ns = shift_ns;
	watch->pool.slots[slot].tenant = watch;
	arrput(watch->rings, ring);
}

static void on_hello(void *context, const struct peer *peer, const struct hello *hello, int pidfd)
{
	struct mark_watch *watch = context;
	const uint64_t now_ns = monotonic_ns();
	/* A hello wakes us at once, so even a guess is off by no more than that delay. */
	const struct hello_clock clock =
		hello_clock_find(&watch->pool.config.clock, peer->pid, hello,
				 (struct hello_window){ watch->opened_ns, now_ns, now_ns });

	add_ring(watch, peer->pid, hello->slot, hello->owner, clock.shift_ns);
	sys_close(pidfd);
}

/* The pool asks for no calls, so only a damaged probe would offer a module. */
static void on_module(void *context, struct process_view *view,
		      const struct module_request *request, int fd, void *asker)
{
	(void)context, (void)view;
	ignore_module(asker, request, fd);
}

int mark_watch_open(struct mark_watch *watch, struct event_loop *loop, const char *mark,
		    struct error *error)
{
	const struct listener_setup setup = { watch, MAX_CONNECTIONS, on_hello, on_module, NULL,
					      NULL };
	struct sockaddr_un address;
	socklen_t size;
	int result;

	*watch = (struct mark_watch){ .watch = { .fd = -1, .fired = on_datagram, .context = watch },
				      .loop = loop,
				      .mark = mark,
				      .pool.fd = -1,
				      .opened_ns = monotonic_ns(),
				      .seen_ns = NEVER };
	if (!mark)
		return 0;
	result = session_begin(&watch->session, error) ?:
		 listener_open(&watch->listener, loop, &watch->session, &setup, error) ?:
		 ring_pool_open(&watch->pool, &watch->session, 0, error);
	if (result)
		return result;
	watch->session.pool_fd = (uint32_t)watch->pool.fd;
	size = datagram_address(&watch->session, &address);
	watch->watch.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (watch->watch.fd < 0 || bind(watch->watch.fd, (struct sockaddr *)&address, size))
		return error_set(error, errno,
				 "cannot open a Unix socket for marks: %s. Check `ulimit -n`.",
				 strerror(errno));
	event_loop_watch(loop, &watch->watch);
	return 0;
}

/* Returns whether the ring's process has gone, so that nothing more can come. */
static bool look_at_ring(struct mark_watch *watch, struct watched_ring *ring)
{
	const bool is_gone = kill(ring->pid, 0) && errno == ESRCH;
	const uint64_t cells = ring_cursor_pending(&ring->cursor);
	struct ring_survey survey = { .mark = watch->mark };

	if (!cells ||
	    ring_survey_run(&survey, &watch->pool, ring->slot, &ring->cursor, cells, is_gone))
		return is_gone;
	ring_survey_discard(&survey, &ring->cursor);
	if (survey.mark_ns < watch->seen_ns) {
		watch->seen_ns = survey.mark_ns;
		watch->marking_pid = is_gone ? 0 : ring->pid;
	}
	return is_gone;
}

void mark_watch_look(struct mark_watch *watch)
{
	struct claim *claims;

	if (!watch->mark)
		return;
	/* A mark may have come since the dispatch, from a process that the caller knows has ended.
	 */
	on_datagram(watch, &watch->watch);
	listener_serve(watch->listener);
	claims = ring_pool_find_unannounced(&watch->pool);
	array_each(claim, claims)
		add_ring(watch, pool_owner_pid(claim->owner), claim->slot, claim->owner, 0);
	arrfree(claims);
	for (size_t index = arrlenu(watch->rings); index--;) {
		struct watched_ring *ring = &watch->rings[index];

		if (look_at_ring(watch, ring)) {
			ring_pool_release(&watch->pool, ring->slot, &ring->cursor);
			arrdelswap(watch->rings, index);
		}
	}
	ring_pool_end_round(&watch->pool);
	ring_pool_beat(&watch->pool);
}
