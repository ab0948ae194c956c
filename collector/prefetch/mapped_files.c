#include "collector/prefetch/mapped_files.h"

#include "collector/os/helper.h"
#include "formats/base/containers.h"
#include "shm/os/page.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>

#define FEATURE_WP_ASYNC (1 << 15) /* since Linux 6.7 */
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)

enum {
	ENTRIES_PER_READ = 4096
};

static bool make_asynchronous(int userfaultfd)
{
	return !ioctl(userfaultfd, UFFDIO_API,
		      &(struct uffdio_api){ .api = UFFD_API, .features = FEATURE_WP_ASYNC });
}

static int try_userfaultfd(void *unused)
{
	(void)unused;
	prctl(PR_SET_DUMPABLE, 0);
	return !make_asynchronous((int)SYS(SYS_userfaultfd, USERFAULTFD_FLAGS));
}

bool userfaultfd_is_usable(void)
{
	struct helper child;

	/* In a child, since a filter may kill for it. */
	return !helper_start(&child, "onset-try", NULL, try_userfaultfd, NULL) &&
	       !helper_join(&child);
}

void mapped_files_add(struct mapped_files *mapped, struct file_mapping mapping)
{
	struct uffdio_register request = { .range = { mapping.start, mapping.end - mapping.start },
					   .mode = UFFDIO_REGISTER_MODE_WP };

	if (mapping.file == NO_DISK_FILE)
		return;
	/* No page is ever protected. It is refused for a shared mapping that cannot be written. */
	if (mapped->userfaultfd >= 0)
		ioctl(mapped->userfaultfd, UFFDIO_REGISTER, &request);
	arrput(mapped->mappings, mapping);
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void add_listed(struct mapped_files *mapped, int pid, char *line)
{
	struct file_mapping mapping;
	uint64_t inode;

	mapping.start = strtoull(line, &line, 16);
	mapping.end = strtoull(line + 1, &line, 16);
	mapping.offset = strtoull(line + strlen(" r-xp"), &line, 16);
	inode = strtoull(line + 1 + strcspn(line + 1, " "), NULL, 10);
	if (!inode)
		return;
	mapping.file =
		disk_files_find_mapped(mapped->files, pid, mapping.start, mapping.end, inode);
	mapped_files_add(mapped, mapping);
}

void mapped_files_open(struct mapped_files *mapped, struct disk_files *files, int pid,
		       int userfaultfd)
{
	char path[32], *line = NULL;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/pagemap", pid);
	*mapped =
		(struct mapped_files){ files, open(path, O_RDONLY | O_CLOEXEC), userfaultfd, NULL };
	if (mapped->pagemap < 0 && errno == EACCES)
		file_use_add_blind_spot(files->use, BLIND_TO_HIDDEN, pid, NULL);
	if (userfaultfd >= 0)
		make_asynchronous(userfaultfd);
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	while (maps && getline(&line, &size, maps) > 0)
		add_listed(mapped, pid, line);
	if (maps)
		fclose(maps);
	free(line);
}

void mapped_files_add_headers(const struct mapped_files *mapped)
{
	array_each(mapping, mapped->mappings)
		file_use_add_bytes(mapped->files->use, mapping->file, 0, 1);
}

void mapped_files_close(struct mapped_files *mapped)
{
	sys_close(mapped->pagemap);
	sys_close(mapped->userfaultfd);
	arrfree(mapped->mappings);
	mapped->pagemap = mapped->userfaultfd = -1;
}

/* The part between those addresses. It is empty unless its start is below its end. */
static struct file_mapping part_of(const struct file_mapping *mapping, uint64_t start, uint64_t end)
{
	start = MAX(start, mapping->start);
	return (struct file_mapping){ start, MIN(end, mapping->end),
				      mapping->offset + (start - mapping->start), mapping->file };
}

static void collect_part(const struct mapped_files *mapped, struct file_mapping part)
{
	struct file_use *use = mapped->files->use;
	const uint64_t page = page_size();
	uint64_t entries[ENTRIES_PER_READ];

	while (part.start < part.end && part.offset < use->files[part.file].size) {
		const size_t wanted = MIN((part.end - part.start) / page, COUNT_OF(entries));
		const ssize_t size = pread(mapped->pagemap, entries, wanted * sizeof(*entries),
					   (off_t)(part.start / page * sizeof(*entries)));

		if (size <= 0)
			return;
		for (size_t index = 0; index < (size_t)size / sizeof(*entries); index++) {
			if (entries[index] & PAGE_IS_PRESENT)
				file_use_add_bytes(use, part.file, part.offset, page);
			part.start += page;
			part.offset += page;
		}
	}
}

void mapped_files_collect(const struct mapped_files *mapped, uint64_t start, uint64_t end)
{
	array_each(mapping, mapped->mappings)
		collect_part(mapped, part_of(mapping, start, end));
}

void mapped_files_remove(struct mapped_files *mapped, uint64_t start, uint64_t end)
{
	for (size_t index = arrlenu(mapped->mappings); index--;) {
		const struct file_mapping whole = mapped->mappings[index];

		if (whole.end <= start || whole.start >= end)
			continue;
		arrdel(mapped->mappings, index);
		if (whole.start < start)
			arrput(mapped->mappings, part_of(&whole, 0, start));
		if (whole.end > end)
			arrput(mapped->mappings, part_of(&whole, end, UINT64_MAX));
	}
}

void mapped_files_move(struct mapped_files *mapped, uint64_t from, uint64_t old_size, uint64_t to,
		       uint64_t new_size)
{
	struct file_mapping moved = { to, to + new_size, .file = NO_DISK_FILE };

	array_each(mapping, mapped->mappings) {
		if (mapping->start <= from && from < mapping->end) {
			moved.file = mapping->file;
			moved.offset = mapping->offset + (from - mapping->start);
		}
	}
	mapped_files_remove(mapped, from, from + old_size);
	mapped_files_remove(mapped, moved.start, moved.end);
	mapped_files_add(mapped, moved);
}
