#include "collector/record/lookout_private.h"

#include "collector/launch/tree_stop.h"
#include "collector/os/scheduler.h"
#include "collector/reasons/reasons.h"
#include "shm/exec/unprobed.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

/* The kernel records an exec before it has laid out the arguments. */
#define LEAST_READING_INTERVAL (MILLISECOND / 20)
#define READING_PATIENCE (10 * SECOND)

struct followed *lookout_find(struct lookout *lookout, int pid)
{
	return lookout->followed ? hmget(lookout->followed, pid) : NULL;
}

static void take_out(struct followed **list, const struct followed *followed)
{
	for (size_t index = arrlenu(list); index--;) {
		if (list[index] == followed) {
			arrdelswap(list, index);
			return;
		}
	}
}

static void drop(struct lookout *lookout, struct followed *followed)
{
	take_out(lookout->unnamed, followed);
	take_out(lookout->polled, followed);
	hmdel(lookout->followed, followed->process->pid);
	arrfree(followed->arguments);
	free(followed);
}

struct followed *lookout_add(struct lookout *lookout, int pid, int ppid, uint32_t run)
{
	const struct process *process = news_followed(lookout->table, pid, ppid, run);
	struct followed *followed = lookout_find(lookout, pid);

	if (!process)
		return NULL;
	if (followed && followed->process == process)
		return followed;
	if (followed)
		drop(lookout, followed);
	followed = memory_zeroed(1, sizeof(*followed));
	followed->process = process;
	hmput(lookout->followed, pid, followed);
	exit_watch_start_by_pid(lookout->exits, process);
	return followed;
}

struct program_names *lookout_name_last_exec(struct lookout *lookout)
{
	const uint64_t exec_count = lookout->table->exec_count;

	hmputs(lookout->names, (struct program_names){ .key = exec_count });
	return hmgetp(lookout->names, exec_count);
}

/* Beginning to follow. */

static bool has_lost_records(const struct lookout *lookout)
{
	const struct perf_buffers *buffers = lookout->all_records ?: lookout->buffers;

	return buffers && perf_buffers_has_lost(buffers);
}

static bool sees_all_below(const struct lookout *lookout, const struct followed *followed)
{
	return followed && !followed->process->is_polled && !followed->has_gap &&
	       !has_lost_records(lookout);
}

/* The result is as for perf_buffers_follow. */
static int open_events(struct lookout *lookout, const int *threads, size_t count)
{
	const struct perf_sources sources = { .is_on_demand = true, .consequence = "" };
	struct error unused;

	/* The buffers take a descriptor for each processor too. */
	if (!lookout->buffers && 2 * (size_t)get_nprocs() >= lookout->fd_budget)
		return -EMFILE;
	if (!lookout->has_tried_buffers &&
	    perf_buffers_open(&lookout->buffers, lookout->exits->loop, sources, &unused)) {
		perf_buffers_free(lookout->buffers);
		lookout->buffers = NULL;
	}
	if (!lookout->has_tried_buffers && lookout->buffers)
		scheduler_favour_wake_ups();
	lookout->has_tried_buffers = true;
	return lookout->buffers
		       ? perf_buffers_follow(lookout->buffers, threads, count, lookout->fd_budget)
		       : -EACCES;
}

/* One that was made meanwhile has the events only if its maker had them by then. */
static bool has_new_thread(int pid, const int *threads)
{
	int *now = process_list_numbers(pid, "task");
	size_t known = 0;
	bool has_new;

	/* The kernel lists them in the order of their making. */
	array_each(thread, threads)
		known += known < arrlenu(now) && now[known] == *thread;
	has_new = known < arrlenu(now);
	arrfree(now);
	return has_new;
}

/* The kernel takes perf events away from a program that gains privileges. */
static bool are_events_futile(const struct lookout *lookout, uint32_t unprobed_reason)
{
	return unprobed_reason == UNPROBED_PRIVILEGED && !lookout->all_records;
}

/* NULL if the kernel's records of it cannot be had. */
static struct followed *follow_by_kernel(struct lookout *lookout, int pid, uint32_t run)
{
	int *threads = process_list_numbers(pid, "task");
	/* After a loss it may have the events already, and a second set would double its children.
	 */
	const int count =
		has_lost_records(lookout) ? 0 : open_events(lookout, threads, arrlenu(threads));
	struct followed *followed = count > 0 || lookout->all_records || has_lost_records(lookout)
					    ? lookout_add(lookout, pid, process_parent(pid), run)
					    : NULL;

	if (followed && !lookout->all_records) {
		news_threads(lookout->table, followed->process, (uint32_t)count);
		followed->has_gap = count > 1 && has_new_thread(pid, threads);
	}
	arrfree(threads);
	return followed;
}

static void poll_spawned(struct lookout *lookout, int parent, const struct follow_request *request)
{
	const int pid = request->spawned;
	const struct process *known = process_table_find(lookout->table, pid, NEVER);
	struct followed *followed;
	struct process_stat stat;

	/*
	 * The parent's number for it means nothing here if that is in another pid namespace. A
	 * zombie may have been written already.
	 */
	if (lookout_find(lookout, pid) || !process_stat_read(pid, &stat) || stat.parent != parent ||
	    stat.is_exiting || (known && timeline_last_probed(&known->timeline)))
		return;
	followed = lookout_add(lookout, pid, parent, request->run);
	if (followed)
		lookout_start_polling(lookout, followed, true);
}

bool lookout_follow(struct lookout *lookout, int pid, const struct follow_request *request)
{
	struct followed *followed = lookout_find(lookout, pid);
	struct error unused;

	/* /proc shows another pid namespace, where the pid is a stranger's. */
	if (tree_stop_check(&unused))
		return sees_all_below(lookout, followed);
	if (request->spawned) {
		poll_spawned(lookout, pid, request);
		return false;
	}
	if (followed && process_has_ended(followed->process))
		followed = NULL;
	if (!followed && !are_events_futile(lookout, request->unprobed_reason))
		followed = follow_by_kernel(lookout, pid, request->run);
	if ((followed && !followed->process->is_polled) || request->flags & FOLLOW_BEFORE_SPAWN)
		return sees_all_below(lookout, followed);
	followed = lookout_add(lookout, pid, process_parent(pid), request->run);
	if (followed)
		lookout_start_polling(lookout, followed, false);
	return false;
}

void lookout_expect_root(void *context, int pid, uint32_t unprobed_reason)
{
	struct lookout *lookout = context;

	if (!are_events_futile(lookout, unprobed_reason) && open_events(lookout, &pid, 1) > 0)
		lookout->expected_root = pid;
}

void lookout_see_root(struct lookout *lookout, const struct process *root)
{
	const bool has_events = lookout->expected_root == root->pid || lookout->all_records;
	struct followed *followed;
	struct error unused;

	lookout->expected_root = 0;
	if (!unprobed_reason_hides_children(root->timeline.launch->unprobed_reason))
		return;
	followed = lookout_add(lookout, root->pid, root->ppid, root->run);
	if (!followed || has_events)
		return;
	followed->has_gap = true;
	if (!tree_stop_check(&unused))
		lookout_start_polling(lookout, followed, true);
}

void lookout_see_probe(struct lookout *lookout, int pid)
{
	struct followed *followed = lookout_find(lookout, pid);

	if (followed)
		followed->has_probe = true;
}

/* The kernel's records. */

static void see_exec(struct lookout *lookout, struct followed *followed,
		     const struct perf_item *item)
{
	take_out(lookout->unnamed, followed);
	arrput(lookout->unnamed, followed);
	arrfree(followed->arguments);
	followed->exec_count = lookout_name_last_exec(lookout)->key;
	followed->exec_ns = item->time_ns;
	memcpy(followed->name, item->name, sizeof(followed->name));
}

/* The kernel maps the program's code first. */
static void see_code(struct lookout *lookout, const struct followed *followed, const char *path)
{
	struct program_names *names = hmgetp_null(lookout->names, followed->exec_count);

	if (names && !names->exe && *path == '/' && path[1] != '/')
		names->exe = native_intern_string(lookout->writer, path);
}

static void keep_arguments(struct lookout *lookout, struct followed *followed)
{
	hmgetp(lookout->names, followed->exec_count)->arguments =
		native_intern(lookout->writer, followed->arguments, arrlenu(followed->arguments));
	arrfree(followed->arguments);
}

/*
 * The kernel also stops following a process at the exec of a setuid or unreadable program. Some
 * versions record that exec first, but none of its mappings.
 */
static void see_last_exit(struct lookout *lookout, struct followed *followed, uint64_t time_ns)
{
	const int pid = followed->process->pid;
	struct program_names *names = hmgetp_null(lookout->names, followed->exec_count);
	struct process_stat stat;
	const bool lives_on = !process_has_ended(followed->process) &&
			      process_stat_read(pid, &stat) && !stat.is_exiting;
	const bool is_in_exec = names && !names->exe;

	followed->has_gap |= lives_on || is_in_exec;
	if (lives_on && is_in_exec && !strcmp(stat.name, followed->name)) {
		char *exe = process_exe(pid);

		names->exe = native_intern_string(lookout->writer, exe);
		free(exe);
		lookout_start_polling(lookout, followed, false);
		return;
	}
	take_out(lookout->unnamed, followed);
	if (followed->arguments && !lives_on)
		keep_arguments(lookout, followed);
	arrfree(followed->arguments);
	if (lives_on)
		lookout_start_polling(lookout, followed, true);
	else if (!is_in_exec)
		news_exit_time(lookout->table, followed->process, time_ns);
}

void lookout_see(struct lookout *lookout, const struct perf_item *item)
{
	struct followed *followed =
		lookout_find(lookout, item->kind == ITEM_NEW_TASK ? item->parent : item->pid);

	if (!followed || lookout->table->phase == TABLE_OVER)
		return;
	if (item->kind == ITEM_NEW_TASK && item->pid != item->parent)
		lookout_add(lookout, item->pid, item->parent, followed->process->run);
	else if (item->kind == ITEM_EXEC)
		see_exec(lookout, followed, item);
	else if (item->kind == ITEM_MAPPING && item->mapping->protection & PROT_EXEC)
		see_code(lookout, followed, item->mapping->path);
	else if (item->kind == ITEM_TASK_EXIT && !followed->process->threads)
		see_last_exit(lookout, followed, item->time_ns);
}

bool lookout_is_urgent(const struct lookout *lookout)
{
	return (lookout->buffers && perf_buffers_is_urgent(lookout->buffers)) ||
	       (arrlen(lookout->unnamed) && monotonic_ns() >= lookout->next_reading_ns);
}

bool lookout_read_arguments(struct lookout *lookout)
{
	const uint64_t now_ns = lookout->table->now_ns;
	bool has_read = false;

	lookout->next_reading_ns = NEVER;
	for (size_t index = arrlenu(lookout->unnamed); index--;) {
		struct followed *followed = lookout->unnamed[index];
		const uint64_t age_ns = now_ns - earlier_of(now_ns, followed->exec_ns);

		followed->arguments = process_arguments(followed->process->pid);
		has_read |= followed->arguments != NULL;
		if (!followed->arguments && age_ns > READING_PATIENCE)
			arrdelswap(lookout->unnamed, index);
		lookout->next_reading_ns = earlier_of(lookout->next_reading_ns,
						      now_ns + LEAST_READING_INTERVAL + age_ns / 8);
	}
	return has_read;
}

void lookout_keep_arguments(struct lookout *lookout)
{
	for (size_t index = arrlenu(lookout->unnamed); index--;) {
		if (lookout->unnamed[index]->arguments) {
			keep_arguments(lookout, lookout->unnamed[index]);
			arrdelswap(lookout->unnamed, index);
		}
	}
}

/* Writing. */

/* Whether no probe in it would have reported its children, or asked for them to be followed. */
static bool lacks_probe(const struct image *image)
{
	const uint32_t reason = image->launch ? image->launch->unprobed_reason : UNPROBED_NONE;

	/* A fork has its parent's probe, which has asked, or counts what it cannot report. */
	if (image->source == IMAGE_UNPROBED)
		return reason ? unprobed_reason_hides_children(reason)
			      : image->trace.end != END_RUNNING &&
					image->trace.origin != ORIGIN_FORK;
	return image->source == IMAGE_FROM_PROBE &&
	       (image->trace.unprobed_reason ||
		(image->start.kind == START_LINKED && !(image->start.flags & START_HAS_FOLLOWING)));
}

static bool may_have_unseen_children(const struct lookout *lookout, const struct image *image,
				     const struct followed *followed)
{
	const struct process *process = image->process;

	if (followed && (followed->has_gap || has_lost_records(lookout)) &&
	    image->trace.end != END_EXEC)
		return true;
	if (!lacks_probe(image))
		return false;
	if (image->launch && image->launch->unprobed_reason == UNPROBED_PRIVILEGED)
		return true;
	if (!followed)
		return !lookout->all_records || has_lost_records(lookout);
	return process->is_polled;
}

void lookout_complete(struct lookout *lookout, struct image *image)
{
	const struct followed *followed = lookout_find(lookout, image->process->pid);
	const struct program_names *names =
		lookout->names ? hmgetp_null(lookout->names, image->kernel.exec_count) : NULL;

	if (names) {
		image->kernel.exe = names->exe;
		image->kernel.arguments = names->arguments;
	}
	if (may_have_unseen_children(lookout, image,
				     followed && followed->process == image->process ? followed
										     : NULL))
		trace_tally_add(
			&image->trace.notes,
			native_intern_reason(lookout->writer, reason_of_note(NOTE_CHILDREN_UNSEEN)),
			1);
}

void lookout_forget(struct lookout *lookout, const struct process *process)
{
	struct followed *followed = lookout_find(lookout, process->pid);

	if (followed && followed->process == process)
		drop(lookout, followed);
}

void lookout_free(struct lookout *lookout)
{
	for (size_t index = 0; index < hmlenu(lookout->followed); index++) {
		arrfree(lookout->followed[index].value->arguments);
		free(lookout->followed[index].value);
	}
	hmfree(lookout->followed);
	hmfree(lookout->names);
	arrfree(lookout->unnamed);
	arrfree(lookout->polled);
	perf_buffers_free(lookout->buffers);
}
