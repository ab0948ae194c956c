#include "probe/prefetch/reads.h"

#include "formats/prefetch/list.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
	/* The kernel cuts a request down to the disk's read-ahead, by default 128 KiB. */
	PAGES_PER_REQUEST = 32,
	/* Half of this leaves the disk idle at times, and four times this gains less. */
	PORTION_PAGES = 256,
	/* One portion precedes the exec, so that the command cannot overtake the reader at once. */
	HEAD_START_ENTRIES = 32,
	/* If a fifth of a list is out of memory, this many samples find that in 35 starts of 36. */
	SAMPLES = 16,
};

static struct list_reader list;
static struct list_entry entry;
static uint64_t requested_pages, taken_entries;

static bool is_reader;

/* The latest whole portion. */
static struct {
	int fd;
	uint64_t last_page; /* in that file */
	uint64_t end;	    /* in requested pages */
} portion = { .fd = -1 };

static long count_waits(void)
{
	struct rusage usage = { 0 };

	SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_inblock;
}

/* Unlike mincore, this tells the truth about another user's file. */
static bool is_in_memory(int fd, uint64_t page)
{
	const uint64_t offset = page * LIST_PAGE_SIZE;
	char byte;
	const struct iovec buffer = { &byte, 1 };
	long result, waits;

	/* A miss starts a read, which is to be of that page alone. */
	SYS(SYS_fadvise64, fd, 0, 0, POSIX_FADV_RANDOM);
	result = SYS(SYS_preadv2, fd, &buffer, 1, offset, 0, RWF_NOWAIT);
	if (result >= 0 || result == -EAGAIN)
		return result >= 0;
	/* Some file systems, such as a container's overlayfs, have only reads that wait. */
	waits = count_waits();
	SYS(SYS_pread64, fd, &byte, 1, offset);
	return count_waits() == waits;
}

/* Samples entries from all over the list, so that a long one costs a warm start no more. */
static bool is_warm(void)
{
	const uint64_t start = list.offset;
	bool has_all = true;

	for (uint64_t sample = 0; sample < SAMPLES && has_all; sample++) {
		const uint64_t offset = start + (list.size - start) * sample / SAMPLES;
		int fd;

		if (offset > list.offset)
			list_seek(&list, offset);
		if (list_next(&list, &entry) != LIST_ENTRY || (fd = list_entry_open(&entry)) < 0)
			continue;
		has_all = is_in_memory(fd, entry.ranges[entry.range_count - 1].last);
		sys_close(fd);
	}
	list_seek(&list, start);
	return has_all;
}

/*
 * Waits for the portion before, so that the disk has at most two. It may sort its queue, or answer
 * only once that is empty. The command would then wait for the whole list before its first page.
 */
static void end_portion(int fd, uint64_t last_page)
{
	char byte;

	if (portion.fd >= 0) {
		SYS(SYS_fadvise64, portion.fd, 0, 0, POSIX_FADV_RANDOM);
		SYS(SYS_pread64, portion.fd, &byte, 1, portion.last_page * LIST_PAGE_SIZE);
	}
	sys_close(portion.fd);
	portion.fd = (int)SYS(SYS_dup, fd);
	portion.last_page = last_page;
	portion.end = requested_pages;
}

static void request_range(int fd, struct page_span range)
{
	while (range.first <= range.last && requested_pages < LIST_MOST_PAGES) {
		const uint64_t count = MIN(range.last + 1 - range.first, PAGES_PER_REQUEST);

		SYS(SYS_fadvise64, fd, range.first * LIST_PAGE_SIZE, count * LIST_PAGE_SIZE,
		    POSIX_FADV_WILLNEED);
		range.first += count;
		requested_pages += count;
		if (is_reader && requested_pages >= portion.end + PORTION_PAGES)
			end_portion(fd, range.first - 1);
	}
}

/* Goes on through the list until either total is reached. Returns whether more may be left. */
static bool request_until(uint64_t pages, uint64_t entries)
{
	for (; requested_pages < pages && taken_entries < entries; taken_entries++) {
		const enum list_item item = list_next(&list, &entry);
		const int fd = item == LIST_ENTRY ? list_entry_open(&entry) : -1;

		if (item == LIST_END)
			return false;
		for (size_t index = 0; fd >= 0 && index < entry.range_count; index++)
			request_range(fd, entry.ranges[index]);
		sys_close(fd);
	}
	return true;
}

static void request_rest(void)
{
	request_until(LIST_MOST_PAGES, LIST_MOST_ENTRIES);
}

/*
 * An orphan would come back to this process if that is an init or a subreaper. And after unshare,
 * the first child is the new pid namespace's init, without which nothing more can start there.
 */
static bool can_leave_an_orphan(void)
{
	struct stat own = { 0 }, of_children = { 0 };
	int is_subreaper = 0;

	SYS(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
	SYS(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &own, 0);
	SYS(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid_for_children", &of_children, 0);
	return SYS(SYS_getpid) != 1 && !is_subreaper && own.st_ino == of_children.st_ino;
}

/* As fork, but the child's end sends no SIGCHLD, which could stay pending for the command. */
static long fork_silently(void)
{
	return SYS(SYS_clone, 0);
}

/* Leaves the rest of the list to the reader: a grandchild, and so no child of the command. */
static bool leave_to_reader(void)
{
	const long child = can_leave_an_orphan() ? fork_silently() : -1;
	long reader;

	if (child)
		return child > 0 && SYS(SYS_wait4, child, 0, __WCLONE) == child;
	SYS(SYS_prctl, PR_SET_NAME, READER_NAME);
	/* It must not keep the command's pipes open. */
	if (list.fd)
		SYS(SYS_close_range, 0, list.fd - 1, 0);
	SYS(SYS_close_range, list.fd + 1, UINT_MAX, 0);
	reader = fork_silently();
	is_reader = !reader;
	if (reader <= 0)
		request_rest();
	SYS(SYS_exit, 0);
	__builtin_unreachable();
}

void reads_start(const char *list_path)
{
	if (!list_open(&list, list_path) && !is_warm() &&
	    request_until(PORTION_PAGES, HEAD_START_ENTRIES) && !leave_to_reader())
		request_rest();
	list_close(&list);
}
