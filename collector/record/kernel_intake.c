#include "collector/record/kernel_intake.h"

#include "collector/launch/signal_witness.h"
#include "shm/exec/unprobed.h"

#include <sys/mman.h>

/* The kernel maps the program before its loader. A loader that is run itself maps it next. */
static bool is_program(const struct backing *mapped, const struct backing *known)
{
	return mapped->inode && (!known || (is_glibc_loader(known->path) && mapped->segments));
}

static void take_mapping(struct kernel_intake *intake, struct image *image,
			 const struct perf_item *item)
{
	const struct process *process = image->process;
	const struct backing *backing =
		attribute_mapping(&intake->areas, intake->modules, process->space, item->mapping);

	if (!backing)
		return;
	if (intake->wants_loading)
		loading_intake_see_mapping(image, item);
	if (image->kernel.origin == KERNEL_SAW_EXEC && is_program(backing, image->kernel.program))
		image->kernel.program = backing;
	if (item->mapping->protection & PROT_EXEC && backing->segments && !backing->is_probe &&
	    !process->is_run_guessed && item->time_ns <= intake->table->runs[process->run].cut_ns)
		intake->on_code(intake->context, backing->path, backing == image->kernel.program);
}

static void take_fault(struct kernel_intake *intake, struct image *image,
		       const struct perf_item *item)
{
	const struct trace_fault fault =
		attribute_fault(&intake->areas, image->process->space, item,
				perf_buffers_has_lost(intake->buffers));

	faults_put(writers_get(&image->kernel.samples, &fault_events), &fault);
}

static void take_task_item(void *context, const struct perf_item *item)
{
	struct kernel_intake *intake = context;

	switch (item->kind) {
	case ITEM_NEW_TASK:
		news_kernel_fork(intake->table, item->pid, item->parent, item->time_ns);
		break;
	case ITEM_EXEC:
		news_kernel_exec(intake->table, item->pid, item->time_ns);
		break;
	case ITEM_RENAME:
		if (!strcmp(item->name, SIGNAL_WITNESS_NAME))
			news_kernel_witness(intake->table, item->pid, item->time_ns);
		break;
	case ITEM_TASK_EXIT:
		news_kernel_exit(intake->table, item->pid, item->parent, item->time_ns);
		break;
	default:
		break;
	}
	lookout_see(&intake->lookout, item);
}

static void take_item(void *context, const struct perf_item *item)
{
	struct kernel_intake *intake = context;
	struct image *image;

	/* First, since the table may forget the process at its exit. */
	if (item->kind == ITEM_TASK_EXIT)
		time_intake_take(intake, item);
	take_task_item(intake, item);
	switch (item->kind) {
	case ITEM_MAPPING:
		if ((image = news_kernel_sample(intake->table, item->pid, item->time_ns)))
			take_mapping(intake, image, item);
		break;
	case ITEM_MINOR_FAULT:
	case ITEM_MAJOR_FAULT:
		if (intake->wants_faults &&
		    (image = news_kernel_sample(intake->table, item->pid, item->time_ns)))
			take_fault(intake, image, item);
		break;
	default:
		break;
	}
	if (item->kind != ITEM_TASK_EXIT)
		time_intake_take(intake, item);
}

static void ignore_item(void *context, const struct perf_item *item)
{
	(void)context;
	(void)item;
}

static void drain(struct kernel_intake *intake)
{
	news_time(intake->table, monotonic_ns());
	/* Beside the buffers that have every record, the lookout's only wake the collector. */
	if (intake->lookout.buffers)
		perf_buffers_drain(intake->lookout.buffers,
				   intake->buffers ? ignore_item : take_task_item, intake);
	if (!intake->buffers)
		return;
	perf_buffers_drain(intake->buffers, take_item, intake);
	thread_watch_settle(&intake->time.threads, NEVER);
}

void kernel_intake_catch_up(struct kernel_intake *intake)
{
	drain(intake);
	if (!lookout_read_arguments(&intake->lookout))
		return;
	/* An exec that came before the reading has its record in the buffers by now. */
	drain(intake);
	lookout_keep_arguments(&intake->lookout);
}

uint64_t kernel_intake_attend(struct kernel_intake *intake)
{
	if ((intake->buffers && perf_buffers_is_urgent(intake->buffers)) ||
	    lookout_is_urgent(&intake->lookout))
		kernel_intake_catch_up(intake);
	return lookout_poll(&intake->lookout);
}

void kernel_intake_free(struct kernel_intake *intake)
{
	thread_watch_free(&intake->time.threads);
	lookout_free(&intake->lookout);
	area_catalog_free(&intake->areas);
	perf_buffers_free(intake->buffers);
}
