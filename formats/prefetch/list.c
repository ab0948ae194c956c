#include "formats/prefetch/list.h"

#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DESCRIPTORS "/proc/self/fd/"

/* What is left of a line. */
struct text {
	const char *next, *end;
};

/* Finds a regular file without opening it, which for a device or a FIFO could have effects. */
static int find_regular(const char *path, struct stat *file)
{
	const int handle = (int)SYS(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);

	if (handle < 0 ||
	    (!SYS(SYS_newfstatat, handle, "", file, AT_EMPTY_PATH) && S_ISREG(file->st_mode)))
		return handle;
	sys_close(handle);
	return -EINVAL;
}

/* Opens the very file that was found, whatever has taken its name since, and closes the handle. */
static int open_found(int handle)
{
	char path[sizeof(DESCRIPTORS "2147483647")] = DESCRIPTORS;
	char *digit = path + strlen(DESCRIPTORS);
	int fd;

	if (handle < 0)
		return handle;
	for (int rest = handle / 10; rest; rest /= 10)
		digit++;
	for (int rest = handle; *digit != '/'; rest /= 10)
		*digit-- = (char)('0' + rest % 10);
	/* Without O_NONBLOCK, it would wait for the holder of a lease. */
	fd = (int)SYS(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	sys_close(handle);
	return fd == -ENOENT ? -ENOSYS : fd;
}

int list_entry_open(const struct list_entry *entry)
{
	struct stat file = { 0 };
	const int handle = find_regular(entry->path, &file);

	if (handle < 0 ||
	    ((uint64_t)file.st_size == entry->size && (uint64_t)file.st_mtime == entry->modified))
		return open_found(handle);
	sys_close(handle);
	return -ESTALE;
}

/* The bytes from the reader's offset on: a whole line's worth, unless the file ends sooner. */
static struct text look_ahead(struct list_reader *reader)
{
	const uint64_t window_end = reader->window_offset + reader->window_size;

	if (reader->offset < reader->window_offset || reader->offset > window_end ||
	    (reader->offset + LIST_LONGEST_LINE > window_end && window_end < reader->size)) {
		/* A file that grows meanwhile is read only as far as it went. */
		const uint64_t rest = reader->size - MIN(reader->offset, reader->size);
		const long size = SYS(SYS_pread64, reader->fd, reader->window,
				      MIN(rest, sizeof(reader->window)), reader->offset);

		reader->window_offset = reader->offset;
		reader->window_size = size > 0 ? (size_t)size : 0;
	}
	return (struct text){ reader->window + (reader->offset - reader->window_offset),
			      reader->window + reader->window_size };
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r';
}

/* Returns whether there were any. */
static bool skip_blanks(struct text *text)
{
	const char *start = text->next;

	while (text->next < text->end && is_blank(*text->next))
		text->next++;
	return text->next > start;
}

static bool take_word(struct text *text, const char *word)
{
	const size_t length = strlen(word);

	if ((size_t)(text->end - text->next) < length || memcmp(text->next, word, length) != 0)
		return false;
	text->next += length;
	return true;
}

/* The next line that is neither empty nor a comment, without the blanks around it. */
static enum list_item take_line(struct list_reader *reader, struct text *line)
{
	for (;;) {
		const struct text ahead = look_ahead(reader);
		const bool is_rest = reader->is_within_line;

		if (ahead.next == ahead.end)
			return LIST_END;
		*line = (struct text){ ahead.next, ahead.next };
		while (line->end < ahead.end && *line->end != '\n' &&
		       line->end - line->next < LIST_LONGEST_LINE)
			line->end++;
		reader->is_within_line = line->end - line->next == LIST_LONGEST_LINE;
		reader->offset += (uint64_t)(line->end - line->next) +
				  (!reader->is_within_line && line->end < ahead.end);
		if (is_rest)
			continue;
		reader->line++;
		take_word(line, BYTE_ORDER_MARK);
		skip_blanks(line);
		while (line->end > line->next && is_blank(line->end[-1]))
			line->end--;
		if (line->next < line->end && *line->next != '#')
			return reader->is_within_line ? LIST_DAMAGED_LINE : LIST_ENTRY;
	}
}

static bool take_number(struct text *text, uint64_t *number)
{
	const char *start = text->next;

	for (*number = 0; text->next < text->end && *text->next >= '0' && *text->next <= '9';)
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, *text->next++ - '0', number))
			return false;
	return text->next > start;
}

static bool take_ranges(struct text *text, struct list_entry *entry)
{
	entry->range_count = 0;
	do {
		struct page_span *range = &entry->ranges[entry->range_count];

		if (entry->range_count++ == LIST_MOST_RANGES || !take_number(text, &range->first))
			return false;
		range->last = range->first;
		if ((take_word(text, "-") && !take_number(text, &range->last)) ||
		    range->last < range->first || range->last > (entry->size - 1) / LIST_PAGE_SIZE)
			return false;
	} while (take_word(text, ","));
	return true;
}

/* The three octal digits after a backslash. 0 if they are not there. */
static char take_escaped(struct text *text)
{
	unsigned code = 0;

	for (int digit = 0; digit < 3; digit++, text->next++) {
		if (text->next == text->end || *text->next < '0' || *text->next > '7')
			return 0;
		code = code * 8 + (unsigned)(*text->next - '0');
	}
	return (char)(code <= UCHAR_MAX ? code : 0);
}

static bool take_path(struct text *text, char path[PATH_MAX])
{
	size_t length = 0;

	while (text->next < text->end) {
		char character = *text->next++;

		if (character == '\\')
			character = take_escaped(text);
		if (!character || length == PATH_MAX - 1)
			return false;
		path[length++] = character;
	}
	path[length] = '\0';
	return *path == '/';
}

enum list_item list_next(struct list_reader *reader, struct list_entry *entry)
{
	struct text line;
	const enum list_item item = take_line(reader, &line);

	if (item != LIST_ENTRY)
		return item;
	return take_number(&line, &entry->size) && entry->size && skip_blanks(&line) &&
			       take_number(&line, &entry->modified) && skip_blanks(&line) &&
			       take_ranges(&line, entry) && skip_blanks(&line) &&
			       take_path(&line, entry->path)
		       ? LIST_ENTRY
		       : LIST_DAMAGED_LINE;
}

void list_seek(struct list_reader *reader, uint64_t offset)
{
	reader->offset = offset - 1;
	reader->is_within_line = true;
}

int list_open(struct list_reader *reader, const char *path)
{
	struct stat file = { 0 };
	struct text line;
	uint64_t version;

	/* The window is left alone, since each page of it that is touched costs a fault. */
	reader->offset = reader->line = reader->window_offset = reader->window_size = 0;
	reader->is_within_line = false;
	reader->fd = open_found(find_regular(path, &file));
	reader->size = (uint64_t)file.st_size;
	if (reader->fd < 0)
		return reader->fd;
	if (reader->size > LIST_LARGEST_SIZE)
		return -EFBIG;
	if (take_line(reader, &line) != LIST_ENTRY || !take_word(&line, LIST_MAGIC) ||
	    !skip_blanks(&line) || !take_number(&line, &version) || line.next != line.end)
		return -ENOMSG;
	return version == LIST_VERSION ? 0 : -EPROTO;
}

void list_close(struct list_reader *reader)
{
	sys_close(reader->fd);
	reader->fd = -1;
}
