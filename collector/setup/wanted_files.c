#include "collector/setup/wanted_files.h"

#include "collector/cold/program_search.h"
#include "collector/launch/launcher.h"
#include "formats/base/containers.h"
#include "shm/exec/elf_headers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum file_kind {
	KIND_OTHER,
	KIND_PROGRAM, /* or a script */
	KIND_LIBRARY,
};

/* Only this tells a static PIE from a plugin without a soname. */
static bool is_marked_as_pie(int fd)
{
	struct elf_headers elf;
	Elf64_Phdr segment = { 0 };
	Elf64_Dyn entry;

	if (!elf_headers_read(&elf, fd) || !elf.is_64_bit)
		return false;
	while (segment.p_type != PT_DYNAMIC)
		if (!elf_next_segment(&elf, &segment))
			return false;
	for (off_t at = (off_t)segment.p_offset;
	     pread(fd, &entry, sizeof(entry), at) == sizeof(entry) && entry.d_tag != DT_NULL;
	     at += (off_t)sizeof(entry))
		if (entry.d_tag == DT_FLAGS_1)
			return entry.d_un.d_val & DF_1_PIE;
	return false;
}

static enum file_kind kind_of(int fd)
{
	char loader[PATH_MAX], start[2];
	struct elf_headers elf;

	if (!elf_headers_read(&elf, fd))
		return pread(fd, start, sizeof(start), 0) == sizeof(start) &&
				       !memcmp(start, "#!", sizeof(start))
			       ? KIND_PROGRAM
			       : KIND_OTHER;
	if (elf.type != ET_EXEC && elf.type != ET_DYN)
		return KIND_OTHER;
	return elf.type == ET_EXEC ||
			       elf_find_linkage(&elf, loader, sizeof(loader)) == ELF_DYNAMIC ||
			       is_marked_as_pie(fd)
		       ? KIND_PROGRAM
		       : KIND_LIBRARY;
}

static int find_kind(const char *path, enum file_kind *kind, struct error *error)
{
	struct stat file;
	int fd;

	*kind = KIND_OTHER;
	if (stat(path, &file))
		return error_from_file(error, errno, path, "find");
	/* Opening a device could have effects. */
	if (S_ISREG(file.st_mode)) {
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			return error_from_file(error, errno, path, "read");
		*kind = kind_of(fd);
		close(fd);
	}
	if (*kind == KIND_OTHER)
		return error_set(
			error, ENOEXEC,
			"%s: it is no program, shared library or script with a #! line. Name "
			"the file that runs.",
			path);
	if (is_glibc_loader(path))
		return error_set(
			error, ENOEXEC,
			"%s: it is the loader, which runs the probe and is never armed. Name "
			"the program.",
			path);
	return 0;
}

static void add_program(void *files, const char *path)
{
	program_files_add_program(files, path);
}

static void add_file(struct wanted_files *wanted, char *path, enum file_kind kind)
{
	struct program_files *files = &wanted->files;
	const struct program_file *file;

	if (kind == KIND_LIBRARY) {
		program_files_add_plugin(files, path);
	} else {
		program_files_add_program(files, path);
		program_search_line(path, (char *[]){ path, NULL }, add_program, files);
	}
	file = program_files_add(files, path);
	if (file)
		arrput(wanted->named, (size_t)(file - files->list));
}

int wanted_files_add(struct wanted_files *wanted, const char *name, struct error *error)
{
	const bool is_path = strchr(name, '/');
	enum file_kind kind;
	char *path = NULL;
	int result;

	if (is_path || launcher_find(name, &path, error)) {
		free(path);
		if (!is_path && access(name, F_OK))
			return error_set(
				error, ENOENT,
				"%s: not found on PATH or in the current folder. Give its path.",
				name);
		path = memory_format("%s", name);
	}
	result = find_kind(path, &kind, error);
	if (!result)
		add_file(wanted, path, kind);
	free(path);
	return result;
}

void wanted_files_choose(struct wanted_files *wanted)
{
	bool *is_named = memory_zeroed(arrlenu(wanted->files.list), sizeof(*is_named));

	array_each(place, wanted->named)
		is_named[*place] = true;
	array_each(file, wanted->files.list)
		if (is_named[file - wanted->files.list] ? program_file_is_probed(file)
							: program_file_gets_armed(file, NULL))
			bulk_modules_add(&wanted->modules, file->path, file->size);
	free(is_named);
}

void wanted_files_free(struct wanted_files *wanted)
{
	program_files_free(&wanted->files);
	arrfree(wanted->named);
	bulk_modules_free(wanted->modules);
}
