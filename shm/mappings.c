#include "shm/mappings.h"

#include "shm/exec/session.h"
#include "shm/os/sys.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum {
	FIRST_CAPACITY = 16 << 10,
};

/* Newer than the kernel headers of the oldest systems that build onset. */
struct mapping_query {
	uint64_t size, flags, address;
	uint64_t start, end, protection, page_size, offset, inode;
	uint32_t device[2];
	uint32_t path_size, build_id_size;
	uint64_t path, build_id;
};

#define QUERY_MAPPING _IOWR('f', 17, struct mapping_query) /* PROCMAP_QUERY, Linux 6.11 */

struct mappings mappings_open(const char *path)
{
	return (struct mappings){ .fd = (int)SYS(SYS_openat, AT_FDCWD, path,
						 O_RDONLY | O_CLOEXEC) };
}

void mappings_close(struct mappings *mappings)
{
	if (mappings->text)
		SYS(SYS_munmap, mappings->text, mappings->capacity);
	sys_close(mappings->fd);
	*mappings = (struct mappings){ .fd = -1 };
}

static bool grow(struct mappings *mappings)
{
	const size_t capacity = 2 * mappings->capacity ?: FIRST_CAPACITY;
	const long text = mappings->text ? SYS(SYS_mremap, mappings->text, mappings->capacity,
					       capacity, MREMAP_MAYMOVE)
					 : SYS(SYS_mmap, NULL, capacity, PROT_READ | PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (text <= 0)
		return false;
	mappings->text = (char *)text;
	mappings->capacity = capacity;
	return true;
}

/* The text always ends with a NUL, since new memory is zero. */
static bool read_more(struct mappings *mappings)
{
	long size;

	if (mappings->length + 1 >= mappings->capacity && !grow(mappings))
		return false;
	size = SYS(SYS_read, mappings->fd, mappings->text + mappings->length,
		   mappings->capacity - mappings->length - 1);
	mappings->length += size > 0 ? (size_t)size : 0;
	return size > 0;
}

static size_t start_of_line(const char *text, size_t place)
{
	while (place && text[place - 1] != '\n')
		place--;
	return place;
}

/* Returns the address of the newline. */
static const char *end_of_line(const char *text)
{
	while (*text != '\n')
		text++;
	return text;
}

/* `line` is past the addresses. */
static void parse_file(const char *line, struct mapping *mapping)
{
	size_t length;

	for (int spaces = 0; spaces < 4 && *line != '\n'; line++)
		spaces += *line == ' ';
	line = parse_number(line, &mapping->inode, 10);
	while (*line == ' ')
		line++;
	length = (size_t)(end_of_line(line) - line);
	length = length < sizeof(mapping->path) ? length : 0;
	memcpy(mapping->path, line, length);
	mapping->path[length] = '\0';
}

/* Each line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH", and they come by address. */
static bool search_text(struct mappings *mappings, uint64_t address, struct mapping *mapping)
{
	size_t low = 0;

	if (!mappings->text && !grow(mappings))
		return false;
	do {
		const size_t whole_lines = start_of_line(mappings->text, mappings->length);

		for (size_t high = whole_lines; low < high;) {
			const size_t line = start_of_line(mappings->text, low + (high - low) / 2);
			uint64_t start, end;
			const char *rest = parse_number(
				parse_number(mappings->text + line, &start, 16) + 1, &end, 16);

			if (address < start) {
				high = line;
			} else if (address >= end) {
				low = (size_t)(end_of_line(rest) + 1 - mappings->text);
			} else {
				parse_file(rest, mapping);
				return true;
			}
		}
		if (low < whole_lines)
			return false;
	} while (read_more(mappings));
	return false;
}

bool mappings_find(struct mappings *mappings, uint64_t address, struct mapping *mapping)
{
	struct mapping_query query = { .size = sizeof(query),
				       .address = address,
				       .path_size = sizeof(mapping->path),
				       .path = (uint64_t)mapping->path };

	if (mappings->fd < 0)
		return false;
	mapping->path[0] = '\0';
	if (mappings->text || SYS(SYS_ioctl, mappings->fd, QUERY_MAPPING, &query))
		return search_text(mappings, address, mapping);
	mapping->inode = query.inode;
	return true;
}
