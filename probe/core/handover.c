#include "probe/core/handover.h"

#include "probe/core/clock.h"
#include "probe/core/vfork_children.h"
#include "shm/exec/unprobed.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

enum {
	/* Waits are counted in polls: a deadline would pass while Ctrl-Z stops both sides. */
	POLL_NS = 100 * 1000 * 1000,
	PATIENCE_POLLS = 20,
	/* Probes pause when this many images await the collector, long before the pool is full. */
	MAX_BACKLOG = POOL_MAX_SLOTS / 8,
	PAUSE_NS = 10 * 1000 * 1000,
};

static struct ucred peer_of(int channel)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);

	if (channel >= 0)
		SYS(SYS_getsockopt, channel, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer;
}

/* Replies carry code, and another user could take the socket's name once the collector has gone. */
static bool peer_is_us(int channel)
{
	return peer_of(channel).uid == SYS(SYS_geteuid);
}

/* A fork inherits both. */
static bool has_used_socket_file, is_followed;
static int32_t attached_pid;

int handover_connect(const struct handover *handover)
{
	struct sockaddr_un address;
	socklen_t size = channel_address(&handover->session, &address);
	long channel = handover->session.avoids_sockets
			       ? -EPERM
			       : SYS(SYS_socket, AF_UNIX,
				     SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	long result = channel < 0 ? channel : SYS(SYS_connect, channel, &address, size);

	for (unsigned place = 0; result == -ECONNREFUSED &&
				 (size = channel_file_address(&handover->session, place, &address));
	     place++) {
		/* Anyone can make a file of that name, to be sent the secret. */
		if (!SYS(SYS_connect, channel, &address, size) && peer_is_us((int)channel)) {
			has_used_socket_file = true;
			result = 0;
		}
	}
	if (result < 0)
		sys_close(channel);
	return (int)(result < 0 ? result : channel);
}

/* Relaxed, here and in the next three: they only decide how long to wait. */
static uint32_t heartbeat_of(const struct pool_shared *shared)
{
	return shared ? atomic_load_explicit(&shared->heartbeat, memory_order_relaxed) : 0;
}

static bool is_known_stalled(const struct pool_shared *shared)
{
	return shared && atomic_load_explicit(&shared->stalled_at, memory_order_relaxed) ==
				 heartbeat_of(shared) + 1;
}

static void mark_stalled(struct pool_shared *shared, uint32_t heartbeat)
{
	if (shared)
		atomic_store_explicit(&shared->stalled_at, heartbeat + 1, memory_order_relaxed);
}

static bool is_collector_behind(const struct pool_shared *shared)
{
	return shared && !is_known_stalled(shared) &&
	       (int32_t)(atomic_load_explicit(&shared->last_serial, memory_order_relaxed) -
			 atomic_load_explicit(&shared->handled_serial, memory_order_relaxed)) >
		       MAX_BACKLOG;
}

void handover_let_collector_catch_up(const struct handover *handover)
{
	struct pool_shared *shared = handover->shared;
	const uint32_t heartbeat = heartbeat_of(shared);

	for (int pauses = 0; is_collector_behind(shared); pauses++) {
		if (pauses == PATIENCE_POLLS * (POLL_NS / PAUSE_NS)) {
			mark_stalled(shared, heartbeat);
			return;
		}
		SYS(SYS_nanosleep, &(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	}
}

static bool await_reply(const struct handover *handover, int channel, struct reply *reply, int *fd)
{
	struct pool_shared *shared = handover->shared;
	uint32_t heartbeat = heartbeat_of(shared);

	*fd = -1;
	if (is_known_stalled(shared))
		return false;
	for (int silent_polls = 0; silent_polls < PATIENCE_POLLS;) {
		struct pollfd readable = { .fd = channel, .events = POLLIN };
		struct timespec limit = { .tv_nsec = POLL_NS };
		long ready;

		/* The kernel counts `limit` down, so signals do not prolong the wait. */
		do
			ready = SYS(SYS_ppoll, &readable, 1, &limit, NULL, 0);
		while (ready == -EINTR);
		if (ready)
			return ready > 0 && !channel_receive(channel, reply, sizeof(*reply), fd);
		silent_polls = heartbeat == heartbeat_of(shared) ? silent_polls + 1 : 0;
		heartbeat = heartbeat_of(shared);
	}
	mark_stalled(shared, heartbeat);
	return false;
}

bool handover_receive(const struct handover *handover, int channel, struct reply *reply, int *fd)
{
	*fd = -1;
	return peer_is_us(channel) && await_reply(handover, channel, reply, fd);
}

bool handover_ask_to_follow(const struct handover *handover, struct follow_request follow,
			    struct reply *reply)
{
	struct request request = { .secret = handover->session.secret,
				   .kind = REQUEST_FOLLOW,
				   .follow = follow };
	const int channel = handover_connect(handover);
	bool is_answered;
	int fd = -1;

	request.follow.run = handover->session.run;
	/* The reply carries no code, so a process of another user may take it too. */
	is_answered = channel >= 0 && !channel_send(channel, &request, sizeof(request), -1) &&
		      await_reply(handover, channel, reply, &fd);
	sys_close(fd);
	sys_close(channel);
	/* A child that runs in its parent's memory would set the parent's. */
	if (is_answered && SYS(SYS_getpid) == attached_pid)
		is_followed = reply->status == ARM_DONE;
	return is_answered;
}

bool handover_is_followed(void)
{
	return is_followed;
}

enum arm_status handover_ask_module(const struct handover *handover, int channel, const char *path,
				    const struct module_request *module)
{
	const struct request request = { .secret = handover->session.secret,
					 .kind = REQUEST_MODULE,
					 .module = *module };
	const long fd = SYS(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int result;

	if (fd < 0)
		return ARM_UNREADABLE;
	result = channel_send(channel, &request, sizeof(request), (int)fd);
	sys_close(fd);
	return result ? ARM_NO_ANSWER : ARM_DONE;
}

struct fd_path {
	char text[sizeof("/proc/4294967295/fd/4294967295")];
};

static struct fd_path path_in_collector(const struct session *session, uint32_t fd)
{
	struct fd_path path;
	char *end = format_number(stpcpy(path.text, "/proc/"), session->collector_pid, 10);

	format_number(stpcpy(end, "/fd/"), fd, 10);
	return path;
}

/* In another pid namespace, or after the collector's end, its pid may be a stranger's. */
static bool proc_shows_the_pool(const struct session *session)
{
	const struct fd_path path = path_in_collector(session, session->pool_fd);
	char expected[48], target[48];
	char *name = stpcpy(expected, "/memfd:");
	const size_t length = (size_t)(name - expected) + session_format_name(session, name);

	return SYS(SYS_readlinkat, AT_FDCWD, path.text, target, sizeof(target)) >= (long)length &&
	       !memcmp(target, expected, length);
}

int handover_open_collector_fd(const struct handover *handover, uint32_t fd, int flags)
{
	return (int)SYS(SYS_openat, AT_FDCWD, path_in_collector(&handover->session, fd).text,
			flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static int kept_pool = -1;

int handover_reopen_pool(const struct handover *handover)
{
	const int pool = kept_pool;

	kept_pool = -1;
	if (pool >= 0 || !proc_shows_the_pool(&handover->session))
		return pool;
	return handover_open_collector_fd(handover, handover->session.pool_fd, O_RDONLY);
}

void handover_close_kept_pool(void)
{
	sys_close(kept_pool);
	kept_pool = -1;
}

static int open_pool_in_proc(struct handover *handover, int channel)
{
	const struct session *session = &handover->session;

	handover->shares_pids = (uint32_t)peer_of(channel).pid == session->collector_pid;
	if (!handover->shares_pids && !proc_shows_the_pool(session))
		return -1;
	return handover_open_collector_fd(handover, session->pool_fd, O_RDWR);
}

static int ask_for_pool(const struct handover *handover, int channel)
{
	const struct request request = { .secret = handover->session.secret, .kind = REQUEST_POOL };
	struct reply reply;
	int fd = -1;

	if (peer_is_us(channel) && !channel_send(channel, &request, sizeof(request), -1))
		handover_receive(handover, channel, &reply, &fd);
	return fd;
}

static bool map_shared(struct handover *handover, long pool)
{
	struct pool_config *config = &handover->config;
	long address;

	if (handover->shared)
		return true;
	if (SYS(SYS_pread64, pool, config, sizeof(*config), 0) != sizeof(*config) ||
	    config->version != POOL_VERSION) {
		*config = (struct pool_config){ 0 };
		return false;
	}
	address = SYS(SYS_mmap, NULL, POOL_SHARED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, pool,
		      POOL_SHARED_OFFSET);
	if (address >= 0)
		handover->shared = (struct pool_shared *)address;
	return address >= 0;
}

/*
 * Without a connection, the collector learns our pid from the slot. In a new pid namespace getpid
 * would mean nothing to it, but an inherited /proc still counts as the collector does.
 */
static int32_t pid_in_proc(int32_t own_pid)
{
	char text[16] = { 0 };
	uint64_t pid;

	if (SYS(SYS_readlinkat, AT_FDCWD, "/proc/self", text, sizeof(text) - 1) <= 0)
		return own_pid;
	parse_number(text, &pid, 10);
	return (int32_t)pid;
}

static enum unprobed_reason take_ring(struct handover *handover, long pool, int32_t pid,
				      struct hello *hello, struct ring_writer *ring)
{
	const struct pool_config *config = &handover->config;
	int slot = pool_claim(handover->shared, config->slot_count, pid, &hello->owner);
	long address;

	if (slot < 0)
		return UNPROBED_POOL_FULL;
	/* Mapping over the parent's ring, rather than unmapping it, keeps a write valid that was
	 * interrupted by a signal handler's fork. */
	address = SYS(SYS_mmap, ring->control, pool_ring_size(config), PROT_READ | PROT_WRITE,
		      MAP_SHARED | (ring->control ? MAP_FIXED : 0), pool,
		      pool_ring_offset(config, (uint32_t)slot));
	if (address < 0 ||
	    (config->flags & POOL_RESERVE_RINGS &&
	     SYS(SYS_madvise, address, pool_ring_size(config), MADV_POPULATE_WRITE))) {
		pool_release(handover->shared, (uint32_t)slot, NULL);
		return UNPROBED_POOL_UNREACHABLE;
	}
	ring_writer_init(ring, (void *)address, config->ring_cells, hello->owner);
	hello->slot = (uint32_t)slot;
	return UNPROBED_NONE;
}

static bool announce(const struct handover *handover, int channel, const struct hello *hello)
{
	const struct request request = { .secret = handover->session.secret,
					 .kind = REQUEST_HELLO,
					 .hello = *hello };
	/* Valgrind 3.19 does not know the call, and says so in the program's output. */
	long pidfd = handover->config.flags & POOL_SEND_PIDFD && !handover->is_under_valgrind
			     ? SYS(SYS_pidfd_open, hello->start.pid, 0)
			     : -1;
	int result = channel_send(channel, &request, sizeof(request), pidfd < 0 ? -1 : (int)pidfd);

	sys_close(pidfd);
	if (result == -ETOOMANYREFS)
		result = channel_send(channel, &request, sizeof(request), -1);
	return !result;
}

/* This process's pid, if it has been counted as lost. A child inherits its parent's, or 0. */
static int32_t lost_pid;

/* Relaxed, here and in the next two: a plain count, and an entry that one process hands itself. */
static void count_lost(struct pool_shared *shared, int32_t pid)
{
	if (!pid || pid != lost_pid)
		atomic_fetch_add_explicit(&shared->lost_images, 1, memory_order_relaxed);
	lost_pid = pid;
}

void handover_before_exec(const struct handover *handover)
{
	if (lost_pid && !sandbox_is_entered() && lost_pid == SYS(SYS_getpid))
		atomic_store_explicit(&handover->shared->lost_in_exec[lost_pid % POOL_LOST_IN_EXEC],
				      lost_pid, memory_order_relaxed);
}

static void recall_loss(struct pool_shared *shared, int32_t pid)
{
	/* The first test saves the usual recording a page fault. */
	if (atomic_load_explicit(&shared->lost_images, memory_order_relaxed) &&
	    atomic_compare_exchange_strong_explicit(&shared->lost_in_exec[pid % POOL_LOST_IN_EXEC],
						    &(int32_t){ pid }, 0, memory_order_relaxed,
						    memory_order_relaxed))
		lost_pid = pid;
}

void handover_count_fork(const struct handover *handover)
{
	if (handover->leaves_forks_out)
		count_lost(handover->shared, sandbox_is_entered() ? 0 : (int32_t)SYS(SYS_getpid));
}

bool handover_attach(struct handover *handover, struct hello *hello, struct ring_writer *ring)
{
	int channel;
	int pool;
	bool is_in_proc, announced, is_other_user;

	/* The pool shows the collector's backlog. A fork has it mapped, and pauses here. A new
	 * program must connect and map it first, and pauses below. */
	handover_let_collector_catch_up(handover);
	if (!vfork_child_calling())
		attached_pid = hello->start.pid;
	channel = handover_connect(handover);
	pool = open_pool_in_proc(handover, channel);
	is_in_proc = pool >= 0;
	if (!is_in_proc)
		pool = ask_for_pool(handover, channel);

	hello->slot = NO_SLOT;
	hello->unprobed_reason = UNPROBED_POOL_UNREACHABLE;
	if (pool >= 0 && map_shared(handover, pool)) {
		if (is_collector_behind(handover->shared)) {
			/* An idle connection would take a descriptor that the collector needs. */
			sys_close(channel);
			handover_let_collector_catch_up(handover);
			channel = handover_connect(handover);
		}
		hello->unprobed_reason =
			take_ring(handover, pool, channel < 0 ? pid_in_proc(hello->start.pid) : 0,
				  hello, ring);
	}
	if (is_in_proc &&
	    (hello->start.kind == START_PRELOADED || hello->start.kind == START_INJECTED) &&
	    !hello->unprobed_reason && handover->config.flags & POOL_RECORD_CALLS)
		kept_pool = pool;
	else
		sys_close(pool);
	if (handover->shared && probe_clock_align(&handover->config.clock, &hello->time_ns))
		hello->start.flags |= START_CLOCK_ALIGNED;
	if (hello->start.kind != START_FORKED && handover->shared) {
		handover->leaves_forks_out = hello->unprobed_reason;
		recall_loss(handover->shared, hello->start.pid);
	}
	announced = channel >= 0 && announce(handover, channel, hello);
	/* Release pairs with the acquire in ring_pool_find_unannounced: the ring is set up. */
	if (channel < 0 && !hello->unprobed_reason)
		atomic_fetch_add_explicit(&handover->shared->unannounced, 1, memory_order_release);
	else if (!announced && handover->shared && !is_followed)
		count_lost(handover->shared, hello->start.pid);
	is_other_user = hello->unprobed_reason && announced && !peer_is_us(channel);
	sys_close(channel);
	/* The first has no ring to report its children in. Those of the second may find no file. */
	if (!is_followed &&
	    (is_other_user || (has_used_socket_file && hello->start.kind != START_FORKED)))
		handover_ask_to_follow(handover, (struct follow_request){ 0 },
				       &(struct reply){ 0 });
	return !hello->unprobed_reason;
}
