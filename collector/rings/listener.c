#include "collector/rings/listener.h"

#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "shm/pool.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

struct connection {
	struct watch watch;
	struct peer peer;
	struct process_view view;
	bool greeted;
	bool finished;
	uint32_t replies_owed;
};

struct listener {
	struct watch watch;
	struct watch file_watch; /* its fd is -1 until a process leaves the network namespace */
	struct sockaddr_un file;
	struct event_loop *loop;
	const struct session *session;
	struct listener_setup setup;
	struct connection **connections; /* oldest first */
};

/*
 * A watch only wakes the loop. The messages are read in listener_serve, after the loop has
 * delivered its exits, so that an exit comes before a hello from the pid's next owner.
 */
static void wake_only(void *context, struct watch *watch)
{
	(void)context;
	(void)watch;
}

/* Returns the socket, or a negative errno. */
static int listen_at(const struct sockaddr_un *address, socklen_t size)
{
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int code;

	if (fd >= 0 && !bind(fd, (const struct sockaddr *)address, size) &&
	    !listen(fd, POOL_MAX_SLOTS))
		return fd;
	code = errno;
	sys_close(fd);
	return -code;
}

static void listen_on_file(struct listener *listener)
{
	socklen_t size;

	for (unsigned place = 0;
	     listener->file_watch.fd < 0 &&
	     (size = channel_file_address(listener->session, place, &listener->file));
	     place++)
		listener->file_watch.fd = listen_at(&listener->file, size);
}

int listener_open(struct listener **result, struct event_loop *loop, const struct session *session,
		  const struct listener_setup *setup, struct error *error)
{
	struct sockaddr_un address;
	const socklen_t size = channel_address(session, &address);
	const int fd = listen_at(&address, size);

	if (fd < 0)
		return error_set(
			error, -fd,
			"cannot listen on a Unix socket: %s. Check `ulimit -n`, and that no "
			"sandbox forbids sockets.",
			strerror(-fd));
	*result = memory_zeroed(1, sizeof(**result));
	**result = (struct listener){ .watch = { .fd = fd, .fired = wake_only },
				      .file_watch = { .fd = -1, .fired = wake_only },
				      .loop = loop,
				      .session = session,
				      .setup = *setup };
	event_loop_watch(loop, &(*result)->watch);
	return 0;
}

static void free_connection(struct connection *connection)
{
	process_view_close(&connection->view);
	close(connection->watch.fd);
	free(connection);
}

void listener_free(struct listener *listener)
{
	if (!listener)
		return;
	/* A pending io_uring poll keeps a socket open for a while after its close. */
	shutdown(listener->watch.fd, SHUT_RDWR);
	array_each(connection, listener->connections) {
		shutdown((*connection)->watch.fd, SHUT_RDWR);
		free_connection(*connection);
	}
	arrfree(listener->connections);
	if (listener->file_watch.fd >= 0) {
		unlink(listener->file.sun_path);
		shutdown(listener->file_watch.fd, SHUT_RDWR);
		close(listener->file_watch.fd);
	}
	close(listener->watch.fd);
	free(listener);
}

bool listener_gets_pidfds(const struct listener *listener)
{
	/* A listening socket counts as its own peer. */
	const int pidfd = pidfd_of_peer(listener->watch.fd);

	sys_close(pidfd);
	return pidfd != -ENOPROTOOPT;
}

/* Far cheaper than an accept that finds nothing, which makes a socket and destroys it again. */
static int find_waiting_socket(const struct listener *listener)
{
	struct pollfd sockets[] = { { listener->watch.fd, POLLIN, 0 },
				    { listener->file_watch.fd, POLLIN, 0 } };

	if (!poll(sockets, COUNT_OF(sockets), 0))
		return -1;
	return sockets[sockets[1].revents && !sockets[0].revents].fd;
}

/* Returns whether the queues are empty now. */
static bool accept_all(struct listener *listener, size_t *accepted)
{
	while (arrlenu(listener->connections) < listener->setup.max_connections) {
		struct ucred credentials = { .uid = (uid_t)-1 };
		socklen_t size = sizeof(credentials);
		struct connection *connection;
		int fd = find_waiting_socket(listener);

		if (fd < 0)
			return true;
		fd = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd < 0)
			return errno == EAGAIN;
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
		connection = memory_zeroed(1, sizeof(*connection));
		connection->watch = (struct watch){ .fd = fd, .fired = wake_only };
		connection->peer =
			(struct peer){ fd, credentials.pid, credentials.uid != geteuid() };
		connection->view.pid = credentials.pid;
		arrput(listener->connections, connection);
		++*accepted;
	}
	return false;
}

static void follow(struct listener *listener, struct connection *connection,
		   const struct follow_request *request)
{
	const uint64_t start_ns = monotonic_ns();
	struct reply reply = { 0 };

	if (request->flags & FOLLOW_OTHER_NETWORK)
		listen_on_file(listener);
	reply.status = listener->setup.follow(listener->setup.context, &connection->peer, request)
			       ? ARM_DONE
			       : ARM_DECLINED;
	/* The first perf event after an idle spell waits for every processor. */
	reply.was_prepared = monotonic_ns() - start_ns > MILLISECOND;
	channel_send(connection->watch.fd, &reply, sizeof(reply), -1);
	connection->finished = true;
}

/* Another user's process may say that it exists, and be followed. It gets no pool and no copy. */
static void handle(struct listener *listener, struct connection *connection,
		   struct request *request, int fd)
{
	const struct listener_setup *setup = &listener->setup;
	const bool is_ours = request->secret == listener->session->secret;
	const bool is_trusted = is_ours && !connection->peer.is_other_user;

	if (is_ours && request->kind == REQUEST_HELLO && !connection->greeted) {
		connection->greeted = true;
		connection->finished = !request->hello.more_follows;
		setup->hello(setup->context, &connection->peer, &request->hello, fd);
	} else if (is_ours && request->kind == REQUEST_FOLLOW && setup->follow) {
		follow(listener, connection, &request->follow);
		sys_close(fd);
	} else if (is_trusted && request->kind == REQUEST_MODULE) {
		request->module.name[sizeof(request->module.name) - 1] = '\0';
		connection->replies_owed++;
		setup->module(setup->context, &connection->view, &request->module, fd, connection);
	} else if (is_trusted && request->kind == REQUEST_INJECTION && setup->injection) {
		connection->replies_owed++;
		connection->finished = true;
		setup->injection(setup->context, &connection->peer, &request->injection,
				 connection);
		sys_close(fd);
	} else {
		connection->finished =
			!is_trusted || request->kind != REQUEST_POOL ||
			channel_send(connection->watch.fd, &(struct reply){ 0 },
				     sizeof(struct reply), (int)listener->session->pool_fd);
		sys_close(fd);
	}
}

static void serve_connection(struct listener *listener, struct connection *connection)
{
	while (!connection->finished) {
		struct request request;
		int fd;
		const int result =
			channel_receive(connection->watch.fd, &request, sizeof(request), &fd);

		if (result == -EAGAIN) {
			event_loop_watch(listener->loop, &connection->watch);
			return;
		}
		if (result)
			connection->finished = true;
		else
			handle(listener, connection, &request, fd);
	}
	/* Makes a pending watch fire, after which the connection can go. */
	if (connection->watch.pending)
		shutdown(connection->watch.fd, connection->replies_owed ? SHUT_RD : SHUT_RDWR);
}

static void serve_all(struct listener *listener)
{
	size_t kept = 0;

	array_each(entry, listener->connections) {
		struct connection *connection = *entry;

		if (!connection->watch.pending || !connection->greeted)
			serve_connection(listener, connection);
		if (connection->finished && !connection->watch.pending && !connection->replies_owed)
			free_connection(connection);
		else
			listener->connections[kept++] = connection;
	}
	if (listener->connections)
		arrsetlen(listener->connections, kept);
}

bool listener_serve(struct listener *listener)
{
	size_t accepted = 0, earlier;
	bool caught_up;

	/*
	 * A process sends each hello before it makes its next connection. So accepting all first,
	 * and then reading oldest first, keeps each process's hellos in order.
	 */
	do {
		earlier = accepted;
		/* The kernel queues at most POOL_MAX_SLOTS, so any more were made after this call.
		 */
		caught_up = accept_all(listener, &accepted) || accepted > POOL_MAX_SLOTS;
		serve_all(listener);
	} while (!caught_up && accepted > earlier);
	if (caught_up)
		event_loop_watch(listener->loop, &listener->watch);
	if (caught_up && listener->file_watch.fd >= 0)
		event_loop_watch(listener->loop, &listener->file_watch);
	return caught_up;
}

void listener_reply(void *asker, const struct reply *reply, int fd)
{
	struct connection *connection = asker;

	connection->replies_owed--;
	/* Closing tells the probe at once that no answer is coming. */
	if (channel_send(connection->watch.fd, reply, sizeof(*reply), fd))
		shutdown(connection->watch.fd, SHUT_RDWR);
}
