#include "collector/cold/program_files.h"

#include "collector/analysis/module_match.h"
#include "collector/launch/shell_words.h"
#include "collector/os/output_reader.h"
#include "formats/base/containers.h"
#include "shm/exec/elf_headers.h"
#include "shm/exec/notes.h"
#include "shm/exec/shebang.h"
#include "shm/os/sys.h"

#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct program_file *add_file(struct program_files *files, const char *path,
				     enum file_role role)
{
	char *real = realpath(path, NULL);
	struct stat file;
	ptrdiff_t known;

	if (!real || stat(real, &file) || !S_ISREG(file.st_mode)) {
		free(real);
		return NULL;
	}
	known = shgeti(files->places, real);
	if (known >= 0) {
		struct program_file *entry = &files->list[files->places[known].value];

		free(real);
		if (role == ROLE_DATA)
			return NULL;
		if (entry->role == ROLE_DATA)
			*entry = (struct program_file){ entry->path, entry->alias, role,
							(uint64_t)file.st_size, .was_data = true };
		return entry;
	}
	shput(files->places, real, arrlenu(files->list));
	arrput(files->list, ((struct program_file){ real, memory_format("%s", base_name(path)),
						    role, .size = (uint64_t)file.st_size }));
	return &arrlast(files->list);
}

struct program_file *program_files_add(struct program_files *files, const char *path)
{
	return add_file(files, path, ROLE_LIBRARY);
}

struct program_file *program_files_add_data(struct program_files *files, const char *path)
{
	return add_file(files, path, ROLE_DATA);
}

static bool read_loader_path(const char *program, char loader[PATH_MAX])
{
	const int fd = open(program, O_RDONLY | O_CLOEXEC);
	struct elf_headers elf;
	const bool is_dynamic = fd >= 0 && elf_headers_read(&elf, fd) &&
				elf_find_linkage(&elf, loader, PATH_MAX) == ELF_DYNAMIC;

	sys_close(fd);
	return is_dynamic;
}

/* `unprobed_reason` is that of the program which loads it. */
static void add_library(struct program_files *files, const char *path,
			enum unprobed_reason unprobed_reason)
{
	const size_t known = arrlenu(files->list);
	struct program_file *library = program_files_add(files, path);

	if (library && library->role == ROLE_LIBRARY &&
	    (arrlenu(files->list) > known || !unprobed_reason))
		library->unprobed_reason = unprobed_reason;
}

struct listing {
	struct program_files *files;
	enum unprobed_reason unprobed_reason;
};

/* It is "NAME => PATH (0xADDRESS)", or "PATH (0xADDRESS)". */
static void take_listed_library(void *context, char *line)
{
	const struct listing *listing = context;
	char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
	const char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");

	if (address && address > path) {
		address[-1] = '\0';
		add_library(listing->files, path, listing->unprobed_reason);
	}
}

/* Only the program's own loader knows its search rules. Listing runs none of the program's code. */
static void add_listed_libraries(struct program_files *files, size_t place, char *loader)
{
	const struct program_file program = files->list[place];
	bool is_whole;

	if (strncmp(base_name(loader), "ld", 2) != 0)
		return;
	is_whole = read_program_output((char *[]){ loader, "--list", program.path, NULL }, environ,
				       STDOUT_FILENO, take_listed_library,
				       &(struct listing){ files, program.unprobed_reason });
	files->list[place].is_listed_in_part = !is_whole;
}

/* The shells' own test: no NUL in the first line. */
static bool is_text(const char *start, size_t size)
{
	const char *line_end = memchr(start, '\n', size) ?: start + size;

	return !memchr(start, '\0', (size_t)(line_end - start));
}

char **script_command(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char start[SHEBANG_SIZE] = "", **words = NULL;
	const ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof(start) - 1);
	const bool is_text_file = size >= 0 && is_text(start, (size_t)size);
	struct shebang shebang;

	sys_close(fd);
	if (!shebang_parse(start, &shebang)) {
		if (!is_text_file)
			return NULL;
		/* The kernel refuses it, and execvp then gives it to the shell. */
		shebang = (struct shebang){ .interpreter = _PATH_BSHELL };
	}
	arrput(words, memory_format("%s", shebang.interpreter));
	if (shebang.argument)
		arrput(words, memory_format("%s", shebang.argument));
	arrput(words, memory_format("%s", path));
	arrput(words, NULL);
	return words;
}

void program_files_add_program(struct program_files *files, const char *path)
{
	struct program_file *file = program_files_add(files, path);
	char loader[PATH_MAX];
	char **command;

	if (!file || file->role != ROLE_LIBRARY)
		return;
	command = script_command(file->path);
	if (command) {
		file->role = ROLE_SCRIPT;
		program_files_add_program(files, command[0]);
		shell_words_free(command);
	} else {
		file->role = is_shell_name(base_name(path)) ? ROLE_SHELL : ROLE_PROGRAM;
		file->unprobed_reason = unprobed_reason_of_file(AT_FDCWD, file->path);
		if (read_loader_path(file->path, loader))
			add_listed_libraries(files, (size_t)(file - files->list), loader);
	}
}

void program_files_add_plugin(struct program_files *files, const char *path)
{
	struct program_file *file = program_files_add(files, path);
	char loader[PATH_MAX];

	if (!file)
		return;
	file->unprobed_reason = UNPROBED_NONE;
	/* A library names no loader, and the probe runs only under the one that onset has. */
	if (read_loader_path("/proc/self/exe", loader))
		add_listed_libraries(files, (size_t)(file - files->list), loader);
}

bool program_file_is_probed(const struct program_file *file)
{
	return file->role != ROLE_SCRIPT && file->role != ROLE_DATA && !file->is_searched &&
	       (!file->unprobed_reason || unprobed_needs_injection(file->unprobed_reason, NULL));
}

static bool is_musl(const struct program_file *file)
{
	return !strncmp(file->alias, "ld-musl-", strlen("ld-musl-"));
}

bool file_is_go(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct elf_headers elf;
	Elf64_Phdr segment;
	bool is_go = false;
	char notes[1024];

	if (fd >= 0 && elf_headers_read(&elf, fd))
		while (!is_go && elf_next_segment(&elf, &segment))
			is_go = segment.p_type == PT_NOTE && segment.p_filesz <= sizeof(notes) &&
				pread(fd, notes, segment.p_filesz, (off_t)segment.p_offset) ==
					(ssize_t)segment.p_filesz &&
				note_find(&segment, notes, GO_NOTE_OWNER, GO_NOTE_TYPE);
	sys_close(fd);
	return is_go;
}

bool program_file_has_own_calls(const struct program_file *file)
{
	return program_file_is_probed(file) && (file->unprobed_reason == UNPROBED_STATIC ||
						is_musl(file) || file_is_go(file->path));
}

bool program_file_gets_armed(const struct program_file *file, const char **patterns)
{
	bool is_selected = !patterns && !is_musl(file) &&
			   strncmp(file->alias, "libc.so.", strlen("libc.so.")) != 0;

	array_each(pattern, patterns)
		is_selected |= module_matches(*pattern, file->path, file->alias);
	return is_selected && program_file_is_probed(file) && !is_glibc_loader(file->alias);
}

void program_files_free(struct program_files *files)
{
	array_each(file, files->list) {
		free(file->path);
		free(file->alias);
	}
	arrfree(files->list);
	shfree(files->places);
}
