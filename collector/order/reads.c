#include "collector/order/reads.h"

#include "formats/base/containers.h"

#include <sys/param.h>

void file_reads_init(struct file_reads *reads, uint32_t page_count)
{
	*reads = (struct file_reads){ .pages = memory_zeroed(page_count, sizeof(*reads->pages)),
				      .page_count = page_count };
}

void file_reads_free(struct file_reads *reads)
{
	free(reads->pages);
}

void file_reads_restart(struct file_reads *reads, struct read_ahead read_ahead)
{
	reads->present += 2;
	reads->window = read_ahead_window(read_ahead);
	reads->is_centred = read_ahead.is_centred;
	reads->last_mark = reads->last_end = UINT32_MAX;
	reads->major_faults = 0;
}

static void read_window(struct file_reads *reads, uint32_t first, uint32_t end, uint32_t mark)
{
	const uint32_t present = reads->present, limit = MIN(end, reads->page_count);

	if (mark < limit && reads->pages[mark] < present)
		reads->pages[mark] = present + 1;
	for (uint32_t page = first; page < limit; page++)
		reads->pages[page] = MAX(reads->pages[page], present);
	reads->last_mark = mark;
	reads->last_end = end;
}

/* After a mark of an earlier window, the kernel reads from the first gap, if that is near. */
static void pass_mark(struct file_reads *reads, uint32_t page)
{
	uint32_t first = reads->last_end;

	reads->pages[page] = reads->present;
	if (page != reads->last_mark && page != reads->last_end) {
		for (first = page; reads->pages[first] >= reads->present;)
			if (++first == reads->page_count || first - page > reads->window)
				return;
	}
	read_window(reads, first, first + reads->window, first);
}

void file_reads_fault(struct file_reads *reads, uint32_t page)
{
	const uint32_t behind = reads->is_centred ? reads->window / 2 : 0;
	const uint32_t end = page + reads->window - behind;

	reads->major_faults++;
	if (reads->pages[page] > reads->present)
		pass_mark(reads, page);
	else
		read_window(reads, page - MIN(page, behind), end,
			    reads->is_centred ? end - reads->window / 4 : UINT32_MAX);
}
