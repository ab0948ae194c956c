#include "collector/perf/perf_items.h"

#include "formats/base/containers.h"

#include <linux/perf_event.h>
#include <string.h>

/* What `sample_type` puts in a sample, and at the end of every other record. */
struct sample {
	uint64_t instruction;
	int32_t pid, thread;
	uint64_t time_ns, address, id;
};

struct trailer {
	int32_t pid, thread;
	uint64_t time_ns, id;
};

struct mmap2_record {
	int32_t pid, thread;
	uint64_t start, size, offset, device, inode, generation;
	uint32_t protection, flags;
};

uint64_t perf_register_mask(const struct register_numbers *registers)
{
	uint64_t mask = 0;

	for (size_t which = 0; which < FRAME_REGISTER_COUNT; which++)
		mask |= UINT64_C(1) << registers->perf[which];
	return mask;
}

static struct perf_mapping *copy_mapping(const struct mmap2_record *record)
{
	const char *path = (const char *)(record + 1);
	struct perf_mapping *mapping = memory_resize(NULL, sizeof(*mapping) + strlen(path) + 1);

	*mapping = (struct perf_mapping){ record->start,     record->size,  record->offset,
					  record->device,    record->inode, record->generation,
					  record->protection };
	memcpy(mapping->path, path, strlen(path) + 1);
	return mapping;
}

/* After a sample come an ABI and the registers, and then a size, the stack and its true size. */
static struct stack_copy *copy_stack(const struct register_numbers *numbers,
				     const struct sample *sample)
{
	const uint64_t *words = (const uint64_t *)(sample + 1);
	const bool has_registers = numbers && words[0] == PERF_SAMPLE_REGS_ABI_64;
	const uint64_t *stack = words + 1 + FRAME_REGISTER_COUNT;
	const size_t size = has_registers && *stack ? stack[1 + *stack / sizeof(*stack)] : 0;
	struct stack_copy *copy = memory_resize(NULL, sizeof(*copy) + size);

	*copy = (struct stack_copy){ { { [REGISTER_PC] = sample->instruction }, 0 }, size };
	if (!has_registers)
		return copy;
	for (size_t which = 0; which < FRAME_REGISTER_COUNT; which++) {
		const uint64_t lower = (UINT64_C(1) << numbers->perf[which]) - 1;

		copy->registers.values[which] =
			words[1 + __builtin_popcountll(perf_register_mask(numbers) & lower)];
		copy->registers.known |= 1U << which;
	}
	memcpy(copy->bytes, stack + 1, size);
	return copy;
}

static struct perf_item item_of_sample(const struct perf_event_header *header,
				       struct sample_format format)
{
	const struct sample *sample = (const void *)(header + 1);
	struct perf_item item = {
		.time_ns = sample->time_ns,
		.kind = sample->id == format.major_id ? ITEM_MAJOR_FAULT : ITEM_MINOR_FAULT,
		.pid = sample->pid,
		.thread = sample->thread,
		.address = sample->address,
		.instruction = sample->instruction,
	};

	if (format.is_cpu) {
		item.kind = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER
				    ? ITEM_USER_SAMPLE
				    : ITEM_KERNEL_SAMPLE;
		item.stack = copy_stack(format.registers, sample);
	}
	return item;
}

bool perf_item_decode(const struct perf_event_header *header, struct sample_format format,
		      struct perf_item *item)
{
	const struct trailer *trailer =
		(const void *)((const char *)header + header->size - sizeof(*trailer));
	const int32_t *ids = (const void *)(header + 1);

	*item = (struct perf_item){ .time_ns = trailer->time_ns,
				    .pid = trailer->pid,
				    .thread = trailer->thread };
	if (header->type == PERF_RECORD_SAMPLE) {
		*item = item_of_sample(header, format);
	} else if (header->type == PERF_RECORD_SWITCH) {
		item->kind = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)	  ? ITEM_SWITCH_IN
			     : header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? ITEM_PREEMPTED
										  : ITEM_BLOCKED;
	} else if (header->type == PERF_RECORD_MMAP2) {
		item->kind = ITEM_MAPPING;
		item->mapping = copy_mapping((const void *)(header + 1));
	} else if (header->type == PERF_RECORD_COMM && ids[0] == ids[1]) {
		item->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? ITEM_EXEC : ITEM_RENAME;
		item->pid = ids[0];
		strncpy(item->name, (const char *)&ids[2], sizeof(item->name) - 1);
	} else if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
		item->kind = header->type == PERF_RECORD_FORK ? ITEM_NEW_TASK : ITEM_TASK_EXIT;
		item->pid = ids[0];
		item->parent = ids[1];
		item->thread = ids[2];
		item->creator = trailer->thread;
	} else {
		return false;
	}
	return true;
}

void perf_item_free(struct perf_item *item)
{
	free(item->mapping);
	free(item->stack);
}
