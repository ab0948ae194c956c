#include "formats/base/output_file.h"
#include "formats/base/paths.h"
#include "formats/prefetch/list.h"
#include "tests/fuzz/exercises.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_sound(const struct list_entry *entry)
{
	bool has_all = *entry->path == '/' && strnlen(entry->path, PATH_MAX) < PATH_MAX &&
		       entry->range_count && entry->range_count <= LIST_MOST_RANGES;

	for (size_t index = 0; has_all && index < entry->range_count; index++)
		has_all = entry->ranges[index].first <= entry->ranges[index].last &&
			  entry->ranges[index].last <= UINT64_MAX / LIST_PAGE_SIZE &&
			  entry->ranges[index].last * LIST_PAGE_SIZE < entry->size;
	return has_all;
}

static bool are_same(const struct list_entry *a, const struct list_entry *b)
{
	return a->size == b->size && a->modified == b->modified && !strcmp(a->path, b->path) &&
	       a->range_count == b->range_count &&
	       !memcmp(a->ranges, b->ranges, a->range_count * sizeof(*a->ranges));
}

/* It opens none of the files that the entries name. */
bool exercise_list(const uint8_t *bytes, size_t size)
{
	static struct list_reader reader, seeker;
	static struct list_entry entry, again;
	const int fd = memfd_create("list", MFD_CLOEXEC);
	int result;

	if (write_fully(fd, bytes, size))
		abort();
	result = list_open(&reader, path_of_fd(fd).text);
	list_open(&seeker, path_of_fd(fd).text);
	while (!result) {
		const uint64_t start = reader.offset;
		const enum list_item item = list_next(&reader, &entry);

		if (item == LIST_END)
			break;
		list_seek(&seeker, start);
		if (reader.offset <= start || reader.offset > size ||
		    list_next(&seeker, &again) != item ||
		    (item == LIST_ENTRY && !(is_sound(&entry) && are_same(&entry, &again))))
			abort();
	}
	list_close(&reader);
	list_close(&seeker);
	close(fd);
	return !result;
}
