#include "collector/prefetch/list_file.h"

#include "formats/base/bytes.h"
#include "formats/prefetch/list.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	/* A wider one saves requests, and reads more. */
	WIDEST_CLOSED_GAP = 2,
	/* A longer stretch is split, since its parts may be needed at very different times. */
	LONGEST_RANGE = 128,
	/* An entry ends once it has this many, since the launcher's head start is whole entries. */
	PAGES_PER_ENTRY = 256,
};

struct needed_range {
	uint64_t file;
	struct page_span pages;
	uint64_t turn; /* how many pages a scenario needs before any of these */
};

static int describe_failure(int code, const char *path, struct error *error)
{
	if (code == EINVAL || code == ENOMSG)
		return error_set(error, code,
				 "%s: it is no prefetch list, which is a file that starts with the "
				 "line \"" LIST_MAGIC " %d\". Check the name.",
				 path, LIST_VERSION);
	if (code == EPROTO)
		return error_set(error, code,
				 "%s: this onset reads only prefetch lists of version %d. Write it "
				 "again with `onset prefetch -o`.",
				 path, LIST_VERSION);
	if (code == EFBIG)
		return error_set(error, code,
				 "%s: it is no prefetch list, which has at most %d MiB. Check the "
				 "name.",
				 path, LIST_LARGEST_SIZE >> 20);
	if (code == ENOSYS)
		return error_set(error, code, "%s: reading it needs /proc. Mount that.", path);
	return error_from_file(error, code, path, "read");
}

struct stale_path {
	char *key;
};

static void take_entry(struct list_contents *contents, const struct list_entry *entry,
		       uint64_t line, struct stale_path **stale_paths)
{
	const int fd = list_entry_open(entry);

	if (fd >= 0) {
		const size_t file = file_use_add_file(&contents->use, entry->path, entry->size,
						      entry->modified);

		for (size_t index = 0; index < entry->range_count; index++) {
			const struct page_span range = entry->ranges[index];

			file_use_add_bytes(&contents->use, file, range.first * LIST_PAGE_SIZE,
					   (range.last + 1 - range.first) * LIST_PAGE_SIZE);
		}
		close(fd);
	} else if (shgeti(*stale_paths, entry->path) < 0) {
		char *path = memory_copy(entry->path, strlen(entry->path));

		arrput(contents->stale, ((struct stale_entry){ path, line, -fd }));
		shputs(*stale_paths, (struct stale_path){ path });
	}
}

int list_file_read(struct list_contents *contents, const char *path, struct error *error)
{
	struct stale_path *stale_paths = NULL;
	struct list_reader reader;
	struct list_entry entry;
	const int result = list_open(&reader, path);

	*contents = (struct list_contents){ 0 };
	for (enum list_item item; !result && (item = list_next(&reader, &entry)) != LIST_END;) {
		if (item == LIST_ENTRY)
			take_entry(contents, &entry, reader.line, &stale_paths);
		else
			arrput(contents->stale, (struct stale_entry){ .line = reader.line });
	}
	list_close(&reader);
	shfree(stale_paths);
	return result ? describe_failure(-result, path, error) : 0;
}

void list_contents_free(struct list_contents *contents)
{
	array_each(entry, contents->stale)
		free(entry->path);
	arrfree(contents->stale);
	file_use_free(&contents->use);
}

static int by_place(const void *left, const void *right)
{
	const struct needed_range *a = left, *b = right;

	return COMPARE(a->file, b->file) ?: COMPARE(a->pages.first, b->pages.first);
}

static int by_turn(const void *left, const void *right)
{
	const struct needed_range *a = left, *b = right;

	return COMPARE(a->turn, b->turn) ?: by_place(left, right);
}

/* Adds a range for each page. Its file is an index into `all`. */
static void add_scenario(struct needed_range **ranges, struct file_use *all,
			 const struct file_use *scenario)
{
	for (size_t turn = 0; turn < hmlenu(scenario->pages); turn++) {
		const struct file_page used = scenario->pages[turn].key;
		const struct used_file *file = &scenario->files[used.file];

		if (file->has_changed)
			continue;
		arrput(*ranges,
		       ((struct needed_range){
			       file_use_add_file(all, file->key, file->size, file->modified),
			       { used.page, used.page },
			       turn }));
	}
}

/* Joins the single pages into ranges, in the order in which those are needed. */
static struct needed_range *join_pages(struct needed_range *pages)
{
	struct needed_range *ranges = NULL;

	array_sort(pages, by_place);
	array_each(page, pages) {
		struct needed_range *last = ranges ? &arrlast(ranges) : NULL;

		if (last && last->file == page->file &&
		    page->pages.first <= last->pages.last + 1 + WIDEST_CLOSED_GAP &&
		    page->pages.first < last->pages.first + LONGEST_RANGE) {
			last->pages.last = page->pages.last;
			last->turn = MIN(last->turn, page->turn);
		} else {
			arrput(ranges, *page);
		}
	}
	array_sort(ranges, by_turn);
	return ranges;
}

__attribute__((format(printf, 2, 3))) static void put_text(uint8_t **bytes, const char *format, ...)
{
	char text[128];
	va_list values;

	va_start(values, format);
	bytes_put(bytes, text, (size_t)vsnprintf(text, sizeof(text), format, values));
	va_end(values);
}

static void put_path(uint8_t **bytes, const char *path)
{
	for (const uint8_t *next = (const uint8_t *)path; *next; next++) {
		if (*next < ' ' || *next == '\177' || *next == '\\' || (*next == ' ' && !next[1]))
			put_text(bytes, "\\%03o", *next);
		else
			arrput(*bytes, *next);
	}
}

/* Writes the first of the ranges, with those after it that fit. Returns how many. */
static size_t put_entry(uint8_t **bytes, const struct used_file *file,
			const struct needed_range *ranges, size_t count, uint64_t *total_bytes)
{
	uint64_t pages = 0;
	size_t taken = 0;

	put_text(bytes, "%" PRIu64 " %" PRIu64, file->size, file->modified);
	for (; taken < MIN(count, LIST_MOST_RANGES) && ranges[taken].file == ranges->file &&
	       pages < PAGES_PER_ENTRY;
	     taken++) {
		const struct page_span range = ranges[taken].pages;

		put_text(bytes, "%c%" PRIu64, taken ? ',' : ' ', range.first);
		if (range.last > range.first)
			put_text(bytes, "-%" PRIu64, range.last);
		pages += range.last + 1 - range.first;
	}
	arrput(*bytes, ' ');
	put_path(bytes, file->key);
	arrput(*bytes, '\n');
	*total_bytes += pages * LIST_PAGE_SIZE;
	return taken;
}

int list_file_write(struct output_file *output, const struct file_use *scenarios, size_t count,
		    struct list_totals *totals, struct error *error)
{
	struct needed_range *pages = NULL, *ranges;
	struct file_use all = { 0 };
	uint8_t *bytes = NULL;
	int result;

	*totals = (struct list_totals){ 0 };
	for (size_t index = 0; index < count; index++) {
		add_scenario(&pages, &all, &scenarios[index]);
		totals->is_cut |= scenarios[index].caveats.is_cut;
	}
	ranges = join_pages(pages);
	put_text(&bytes, LIST_MAGIC " %d\n# size, time of change, 4 KiB pages, path\n",
		 LIST_VERSION);
	for (size_t next = 0, entries = 0; next < arrlenu(ranges); entries++) {
		if (totals->bytes >= (uint64_t)LIST_MOST_PAGES * LIST_PAGE_SIZE ||
		    entries == LIST_MOST_ENTRIES ||
		    arrlenu(bytes) + LIST_LONGEST_LINE > LIST_LARGEST_SIZE) {
			totals->is_cut = true;
			break;
		}
		totals->files += !all.files[ranges[next].file].pages++;
		next += put_entry(&bytes, &all.files[ranges[next].file], &ranges[next],
				  arrlenu(ranges) - next, &totals->bytes);
	}
	result = output_write(output, bytes, arrlenu(bytes), error);
	arrfree(bytes);
	arrfree(ranges);
	arrfree(pages);
	file_use_free(&all);
	return result;
}
