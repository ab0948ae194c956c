#include "collector/record/probe_intake.h"

#include "collector/reasons/reasons.h"
#include "collector/rings/hello_clock.h"
#include "shm/exec/unprobed.h"

#include <errno.h>
#include <sys/param.h>

static void attach_ring(struct ring_pool *pool, struct image *image, uint32_t slot, uint64_t owner)
{
	struct image *evicted;

	ring_pool_hear_of(pool, owner);
	if (!ring_pool_attach(pool, slot, owner, &image->cursor))
		return;
	/* Only a stray write to the pool lets two images claim one slot. */
	evicted = pool->slots[slot].tenant;
	if (evicted) {
		evicted->slot = NO_SLOT;
		evicted->cursor.damaged = true;
		evicted->trace.lost_events++;
	}
	pool->slots[slot].tenant = image;
	image->slot = slot;
}

static struct image *new_image(uint64_t owner, uint64_t time_ns)
{
	struct image *image = image_new(IMAGE_FROM_PROBE);

	image->serial = pool_owner_serial(owner);
	image->start_ns = time_ns;
	return image;
}

static void tell_start(struct probe_intake *intake, struct image *image)
{
	const struct process *process = image->process;
	const bool needs_parent = !process->ppid && image->start.pid != process->pid;

	news_image_start(intake->table, image, needs_parent ? process_parent(process->pid) : 0);
}

/* `pidfd` is the one that the peer sent, or -1. */
static int pidfd_of_sender(const struct peer *peer, int pidfd)
{
	pidfd = pidfd == -1 ? pidfd_of_peer(peer->socket) : pidfd;
	return pidfd == -ENOPROTOOPT ? pidfd_of_pid(peer->pid) : pidfd;
}

static struct hello_clock find_clock(struct probe_intake *intake, int pid,
				     const struct hello *hello)
{
	struct process_table *table = intake->table;
	const struct process *process = process_table_find(table, pid, NEVER);
	const uint32_t run = hello->start.run;
	struct hello_window window = {
		.earliest_ns = run < arrlenu(table->runs) ? table->runs[run].start_ns : 0,
		.latest_ns = table->now_ns,
	};

	/* As early as can be, so that the image's later events still come before its end. */
	window.likely_ns = MAX(MAX(window.earliest_ns, table->hellos_read_ns),
			       process ? process->last_news_ns : 0);
	return hello_clock_find(&intake->pool->config.clock, pid, hello, window);
}

void probe_intake_greet(struct probe_intake *intake, const struct peer *peer,
			const struct hello *hello, int pidfd)
{
	const struct process *process;
	bool is_other_process = false;
	struct hello_clock clock;
	struct image *image;

	kernel_intake_catch_up(intake->kernel);
	clock = find_clock(intake, peer->pid, hello);
	image = new_image(hello->owner, hello->time_ns + clock.shift_ns);
	image->is_clock_guessed = clock.is_guessed;
	process = process_table_find(intake->table, peer->pid, image->start_ns);
	if (process && process_has_ended(process)) {
		pidfd = pidfd_of_sender(peer, pidfd);
		is_other_process = exit_watch_rules_out(process, pidfd);
	}
	image->start = hello->start;
	image->has_start = true;
	process = news_hello(intake->table, peer->pid, image, is_other_process);
	if (process && exit_watch_is_needed(process))
		exit_watch_start(intake->exits, process, pidfd_of_sender(peer, pidfd));
	else
		sys_close(pidfd);
	if (!process)
		return;
	attach_ring(intake->pool, image, hello->slot, hello->owner);
	image->cursor.shift_ns = clock.shift_ns;
	tell_start(intake, image);
	if (image->slot != NO_SLOT)
		lookout_see_probe(&intake->kernel->lookout, peer->pid);
	else
		image->trace.unprobed_reason = native_intern_reason(
			intake->reader.writer, reason_of_unprobed(peer->is_other_user ? UNPROBED_OTHER_USER :
						     hello->unprobed_reason	 ?:
									   UNPROBED_POOL_UNREACHABLE));
}

void probe_intake_adopt_unannounced(struct probe_intake *intake)
{
	struct claim *claims = ring_pool_find_unannounced(intake->pool);

	if (claims)
		kernel_intake_catch_up(intake->kernel);
	array_each(claim, claims) {
		struct image *image = new_image(claim->owner, intake->table->now_ns);
		const struct process *process =
			news_hello(intake->table, pool_owner_pid(claim->owner), image, false);

		if (!process)
			continue;
		attach_ring(intake->pool, image, claim->slot, claim->owner);
		exit_watch_start_by_pid(intake->exits, process);
		lookout_see_probe(&intake->kernel->lookout, process->pid);
	}
	arrfree(claims);
}

static const struct process *tell_of_child(struct probe_intake *intake,
					   const struct process *parent, struct child_event *event)
{
	const struct process *child;

	/* A tracer's wait reports an exit before it is complete, so the pidfd has the last word. */
	if (event->kind == CHILD_REAPED &&
	    (child = process_table_find(intake->table, event->pid, event->time_ns)) &&
	    exit_watch_denies_end(child, event->time_ns))
		return child;
	child = news_child(intake->table, parent, event);
	if (child && exit_watch_is_needed(child))
		arrput(intake->new_children, child);
	return child;
}

static void pass_to_vfork_child(struct probe_intake *intake, struct image *parent,
				struct child_event *event)
{
	const struct process *child = tell_of_child(intake, parent->process, event);
	struct image_reader reader = intake->reader;

	reader.image = child ? timeline_first_probed(&child->timeline) : NULL;
	if (!reader.image || reader.image->source != IMAGE_FROM_VFORK) {
		parent->trace.lost_events++;
		return;
	}
	image_take_event(&reader, &event->wrapped);
	/* A wrapped event never wraps another, so none of these is a CHILD_VFORK_EVENT. */
	array_each(own, reader.image->children) {
		tell_of_child(intake, child, own);
		child_event_free(own);
	}
	array_clear(reader.image->children);
}

void probe_intake_learn(struct probe_intake *intake, struct image *image, bool had_start)
{
	if (image->has_start && !had_start)
		tell_start(intake, image);
	array_each(event, image->children) {
		if (event->kind == CHILD_VFORK_EVENT)
			pass_to_vfork_child(intake, image, event);
		else if (!process_has_foreign_pids(image->process))
			tell_of_child(intake, image->process, event);
		child_event_free(event);
	}
	array_clear(image->children);
	/* Only now: a child that these events also reaped has given up its pid, perhaps to another.
	 */
	array_each(child, intake->new_children)
		exit_watch_start_by_pid(intake->exits, *child);
	array_clear(intake->new_children);
}
