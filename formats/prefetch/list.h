/*
 * Reads a prefetch list, whose format is in docs/prefetch.md. The launcher has no C library, so
 * this allocates nothing and makes its own system calls.
 */
#pragma once

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PREFETCH_LAUNCHER "onset-prefetch"
/* Of the launcher's process that goes on reading beside the command. */
#define READER_NAME "prefetch-reader"
#define LIST_MAGIC "onset-prefetch"

enum {
	LIST_VERSION = 1,
	LIST_PAGE_SIZE = 4096, /* whatever the machine's */
	LIST_MOST_RANGES = 32, /* in one entry */
	LIST_LONGEST_LINE = 8192,
	LIST_LARGEST_SIZE = 16 << 20,
	/* The launcher stops at either. More than 1 GiB could push its own start out of memory. */
	LIST_MOST_PAGES = 1 << 18,
	LIST_MOST_ENTRIES = 1 << 16,
};

struct page_span {
	uint64_t first, last;
};

/* One line. It stands alone, so that a damaged one spoils no other and any can be read first. */
struct list_entry {
	uint64_t size, modified; /* of the file, in bytes and in seconds */
	struct page_span ranges[LIST_MOST_RANGES];
	size_t range_count;
	char path[PATH_MAX];
};

struct list_reader {
	int fd;
	uint64_t size;
	uint64_t offset;     /* of what is read next */
	uint64_t line;	     /* the number of the last one read, unless there was a seek */
	bool is_within_line; /* whose rest is to be skipped */
	uint64_t window_offset;
	size_t window_size;
	char window[2 * LIST_LONGEST_LINE];
};

/*
 * Returns 0 or a negative errno: -EINVAL for what is no regular file, -ENOMSG for one that is no
 * list, -EPROTO for a list of another version, -EFBIG above LIST_LARGEST_SIZE, and -ENOSYS without
 * /proc. Close it whatever the result.
 */
int list_open(struct list_reader *reader, const char *path);
void list_close(struct list_reader *reader);

enum list_item {
	LIST_END,
	LIST_ENTRY,
	LIST_DAMAGED_LINE,
};

enum list_item list_next(struct list_reader *reader, struct list_entry *entry);
/* Goes to the first line that starts at or after `offset`, which is above 0. */
void list_seek(struct list_reader *reader, uint64_t offset);

/*
 * Opens the entry's file if that is regular and unchanged. Otherwise it gives a negative errno:
 * -EINVAL for what is no regular file, and -ESTALE for one that has changed.
 */
int list_entry_open(const struct list_entry *entry);
