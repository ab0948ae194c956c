/*
 * Simulates how Linux reads a mapped file's code, and counts the major faults.
 *
 * Since 6.17, a fault reads one window from its page onwards. Before, the window lay around the
 * fault, and the page three quarters through it got a mark. To touch a marked page reads the next
 * window and marks the first page of that, and the kernel counts it as a major fault too.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	/* Not this machine's page size, so that orders and figures are the same everywhere. */
	PAGE_BYTES = 4096,
};

/* How the kernel answers a fault on code that is not in memory. */
struct read_ahead {
	uint64_t bytes;
	bool is_centred;
	bool is_assumed; /* the size is Linux's default, for want of the true one */
};

struct file_reads {
	/* `present` for a page that has been read, one more if it is marked, and otherwise less. */
	uint32_t *pages, present;
	uint32_t page_count, window;
	bool is_centred;
	uint32_t last_mark, last_end; /* of the latest window */
	uint32_t major_faults;
};

void file_reads_init(struct file_reads *reads, uint32_t page_count);
void file_reads_free(struct file_reads *reads);
/* Begins a cold start. */
void file_reads_restart(struct file_reads *reads, struct read_ahead read_ahead);
void file_reads_fault(struct file_reads *reads, uint32_t page);

/* Returns whether that was a major fault. */
static inline bool file_reads_touch(struct file_reads *reads, uint32_t page)
{
	if (reads->pages[page] == reads->present)
		return false;
	file_reads_fault(reads, page);
	return true;
}

/* In pages, and at least one. */
static inline uint32_t read_ahead_window(struct read_ahead read_ahead)
{
	return (uint32_t)(read_ahead.bytes / PAGE_BYTES) ?: 1;
}
