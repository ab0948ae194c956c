#include "collector/record/process_table_private.h"

#include <sys/param.h>

void process_table_init(struct process_table *table, int collector_pid, bool wants_totals)
{
	*table = (struct process_table){
		.collector_pid = collector_pid,
		.wants_totals = wants_totals,
	};
}

static void free_process(struct process *process)
{
	timeline_free(&process->timeline);
	if (process->space)
		address_space_free(process->space);
	free(process->space);
	free(process);
}

void process_table_free(struct process_table *table)
{
	array_each(process, table->claimed)
		free_process(*process);
	array_each(process, table->unclaimed)
		free_process(*process);
	arrfree(table->claimed);
	arrfree(table->unclaimed);
	arrfree(table->queue);
	arrfree(table->runs);
	hmfree(table->written);
	hmfree(table->parents);
}

/* Keeping and finding processes. */

static struct process ***list_of(struct process_table *table, const struct process *process)
{
	return process_is_claimed(process) ? &table->claimed : &table->unclaimed;
}

struct process *process_table_own(struct process_table *table, const struct process *process)
{
	return (*list_of(table, process))[process->index];
}

static void enlist(struct process_table *table, struct process *process)
{
	struct process ***list = list_of(table, process);

	process->index = arrlenu(*list);
	arrput(*list, process);
	table->runs[process->run].live += process_is_claimed(process);
}

static void unlist(struct process_table *table, const struct process *process)
{
	struct process **list = *list_of(table, process);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list holds the process. */
	struct process *last = arrpop(list);

	table->runs[process->run].live -= process_is_claimed(process);
	last->index = process->index;
	list[last->index] = last;
}

void process_table_enqueue(struct process_table *table, struct process *process)
{
	if (!process->is_queued)
		arrput(table->queue, process);
	process->is_queued = true;
	process->waiting_since_ns = table->now_ns;
}

/* The link to the pid's latest owner, or else the end of its chain. */
static struct process **link_to(struct process_table *table, int pid)
{
	struct process **link = &table->chains[(unsigned)pid % PID_CHAINS];

	while (*link && (*link)->pid != pid)
		link = &(*link)->next;
	return link;
}

struct process *process_table_add(struct process_table *table, int pid, uint64_t time_ns,
				  struct process *earlier)
{
	struct process *process = memory_zeroed(1, sizeof(*process));
	struct process **link = link_to(table, pid);

	while (*link && (*link)->pid == pid && *link != earlier)
		link = &(*link)->next;
	*process = (struct process){ .pid = pid,
				     .run = (uint32_t)arrlenu(table->runs) - 1,
				     .status = NO_STATUS,
				     .first_news_ns = time_ns,
				     .last_news_ns = time_ns,
				     .next = *link,
				     .threads = 1,
				     .is_run_guessed = true };
	*link = process;
	enlist(table, process);
	return process;
}

struct written_pid *process_table_written(struct process_table *table, int pid)
{
	const int key = pid / PIDS_PER_BLOCK;

	if (hmgeti(table->written, key) < 0)
		hmputs(table->written, (struct written_block){ .key = key });
	return &hmgetp(table->written, key)->pids[pid % PIDS_PER_BLOCK];
}

void process_table_remove(struct process_table *table, struct process *process)
{
	struct written_pid *written = process_table_written(table, process->pid);
	struct process **link = link_to(table, process->pid);

	while (*link && *link != process)
		link = &(*link)->next;
	*link = process->next;
	if (!written->written || compare_coarse(written->last_news, process->last_news_ns) < 0)
		written->last_news = coarse_time(process->last_news_ns);
	written->written = coarse_time(table->now_ns) ?: 1;
	unlist(table, process);
	free_process(process);
}

struct process *process_table_owner_at(struct process_table *table, int pid, uint64_t time_ns)
{
	struct process *process = *link_to(table, pid);

	while (process && process->first_news_ns > time_ns && earlier_owner(process))
		process = process->next;
	return process;
}

const struct process *process_table_find(struct process_table *table, int pid, uint64_t time_ns)
{
	return process_table_owner_at(table, pid, time_ns);
}

/* The changes of state. */

void process_table_vanish(struct process_table *table, struct process *process, uint64_t time_ns)
{
	if (process->state != PROCESS_SIGHTED)
		return;
	process->state = PROCESS_VANISHED;
	process->end_ns = time_ns;
	process->waiting_since_ns = table->now_ns;
}

void process_table_claim(struct process_table *table, struct process *process, uint64_t time_ns)
{
	if (process_is_claimed(process))
		return;
	unlist(table, process);
	process->state = PROCESS_RUNNING;
	process->end_ns = 0;
	process->claimed_ns = time_ns;
	process->is_run_guessed = false;
	enlist(table, process);
}

void process_table_end(struct process_table *table, struct process *process, uint64_t time_ns)
{
	if (process->state == PROCESS_RUNNING) {
		process->state = PROCESS_ENDED;
		process->end_ns = table->now_ns;
		process_table_enqueue(table, process);
	}
	if (process_has_ended(process))
		process->end_ns = MIN(process->end_ns, time_ns);
}

void process_table_settle(struct process_table *table, uint64_t time_ns)
{
	array_each(process, table->queue)
		if (had_ended_by(*process, time_ns))
			(*process)->state = PROCESS_SETTLED;
}

void process_table_abandon(struct process_table *table)
{
	array_each(entry, table->claimed) {
		struct process *process = *entry;

		if (process->state == PROCESS_RUNNING) {
			process->state = PROCESS_ABANDONED;
			process->end_ns = table->now_ns;
			process_table_enqueue(table, process);
		} else if (process->state == PROCESS_ENDED) {
			process->state = PROCESS_SETTLED;
		}
	}
}
