#include "collector/prefetch/file_use.h"

#include "collector/os/process_facts.h"
#include "formats/base/bytes.h"
#include "formats/base/output_file.h"
#include "formats/prefetch/list.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

size_t file_use_add_file(struct file_use *use, const char *path, uint64_t size, uint64_t modified)
{
	if (!use->files)
		sh_new_strdup(use->files);
	if (shgeti(use->files, path) < 0)
		shputs(use->files,
		       ((struct used_file){ (char *)path, .size = size, .modified = modified }));
	return (size_t)shgeti(use->files, path);
}

void file_use_add_bytes(struct file_use *use, size_t file, uint64_t offset, uint64_t size)
{
	const uint64_t end = MIN(offset + size, use->files[file].size);

	for (; offset < end; offset = (offset / LIST_PAGE_SIZE + 1) * LIST_PAGE_SIZE) {
		const struct file_page page = { file, offset / LIST_PAGE_SIZE };

		if (hmgeti(use->pages, page) >= 0)
			continue;
		if (hmlen(use->pages) == LIST_MOST_PAGES) {
			use->caveats.is_cut = true;
			return;
		}
		hmputs(use->pages, (struct used_page){ page });
		use->files[file].pages++;
	}
}

void file_use_add_blind_spot(struct file_use *use, enum blind_spot spot, int thread,
			     const char *name)
{
	char *noted = use->caveats.blind_spots[spot];
	struct process_stat process;

	if (!*noted)
		snprintf(noted, sizeof(*use->caveats.blind_spots), "%s",
			 name
				 ?: process_stat_read(thread, &process) && *process.name
				    ? process.name
				    : "a program");
}

void file_use_free(struct file_use *use)
{
	shfree(use->files);
	hmfree(use->pages);
}

bool file_use_send(const struct file_use *use, int fd)
{
	uint8_t *bytes = NULL;
	bool is_sent;

	bytes_put(&bytes, &use->caveats, sizeof(use->caveats));
	bytes_put_number(&bytes, shlenu(use->files));
	for (size_t index = 0; index < shlenu(use->files); index++) {
		const struct used_file *file = &use->files[index];

		bytes_put(&bytes, file->key, strlen(file->key) + 1);
		bytes_put_number(&bytes, file->size);
		bytes_put_number(&bytes, file->modified);
		bytes_put_number(&bytes, file->has_changed);
	}
	for (size_t index = 0; index < hmlenu(use->pages); index++) {
		bytes_put_number(&bytes, use->pages[index].key.file);
		bytes_put_number(&bytes, use->pages[index].key.page);
	}
	is_sent = !write_fully(fd, bytes, arrlenu(bytes));
	arrfree(bytes);
	return is_sent;
}

static void take_file(struct file_use *use, struct byte_reader *reader)
{
	const char *path = bytes_take_string(reader);
	const uint64_t size = bytes_take_number(reader), modified = bytes_take_number(reader);
	const size_t index = file_use_add_file(use, path ?: "", size, modified);

	use->files[index].has_changed = bytes_take_number(reader);
}

static void take_files_and_pages(struct file_use *use, struct byte_reader *reader)
{
	for (uint64_t count = bytes_take_number(reader); count && !reader->failed; count--)
		take_file(use, reader);
	while (reader->remaining && !reader->failed) {
		const size_t file = bytes_take_below(reader, shlenu(use->files));
		const uint64_t page = bytes_take_number(reader);

		if (!reader->failed)
			file_use_add_bytes(use, file, page * LIST_PAGE_SIZE, 1);
	}
}

void file_use_receive(struct file_use *use, int fd)
{
	struct stat sent = { 0 };
	struct byte_reader reader;
	uint8_t *bytes;

	fstat(fd, &sent);
	bytes = memory_zeroed((size_t)sent.st_size + 1, 1);
	reader = (struct byte_reader){ bytes, (size_t)sent.st_size,
				       pread(fd, bytes, (size_t)sent.st_size, 0) != sent.st_size };
	if (bytes_take_copy(&reader, &use->caveats, sizeof(use->caveats)))
		take_files_and_pages(use, &reader);
	free(bytes);
}
