#include "shm/exec/unprobed.h"

#include "shm/exec/elf_headers.h"
#include "shm/exec/emulator.h"
#include "shm/exec/shebang.h"
#include "shm/os/base_name.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static bool name_starts_with(const char *path, const char *start)
{
	return !strncmp(base_name(path), start, strlen(start));
}

bool is_glibc_loader(const char *path)
{
	return name_starts_with(path, "ld-linux") || name_starts_with(path, "ld-2.") ||
	       !strcmp(base_name(path), "ld.so");
}

static bool is_musl_loader(const char *path)
{
	return name_starts_with(path, "ld-musl-");
}

/* It holds only for an ELF file, since a script is often named after what it starts. */
static enum unprobed_reason judge_name(const char *path)
{
	if (emulator_has_name(path))
		return UNPROBED_EMULATOR;
	/* musl's loader names no loader, since it is one. */
	return is_musl_loader(path) ? UNPROBED_MUSL : UNPROBED_NONE;
}

static enum unprobed_reason judge_elf(struct elf_headers *elf, char *buffer, size_t size)
{
	if (!elf->is_64_bit || elf->machine != SYS_MACHINE)
		return UNPROBED_OTHER_MACHINE;
	switch (elf_find_linkage(elf, buffer, size)) {
	case ELF_DYNAMIC:
		if (is_musl_loader(buffer))
			return UNPROBED_MUSL;
		return is_glibc_loader(buffer) ? UNPROBED_NONE : UNPROBED_OTHER_LIBC;
	case ELF_LIBRARY:
		/* The loader, run as a program, preloads as usual. */
		return UNPROBED_NONE;
	default:
		/* No probe will run in it to notice that it is one under another name. */
		return emulator_is_file(elf->fd, buffer, size) ? UNPROBED_EMULATOR
							       : UNPROBED_STATIC;
	}
}

static bool gains_privilege(const struct stat *file)
{
	return (file->st_mode & S_ISUID && file->st_uid != SYS(SYS_getuid)) ||
	       (file->st_mode & S_ISGID && file->st_gid != SYS(SYS_getgid));
}

/* Under a tracer, the kernel would withhold them. */
static bool has_capabilities(long fd)
{
	return SYS(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0 && SYS(SYS_geteuid);
}

enum unprobed_reason unprobed_reason_of_file(int directory_fd, const char *path)
{
	/* To spare the stack, it holds in turn a file's start and the path that the file names. */
	char buffer[SHEBANG_SIZE];

	for (int depth = 0; depth < SHEBANG_DEPTH; depth++) {
		const enum unprobed_reason by_name = judge_name(path);
		struct stat file = { 0 };
		struct elf_headers elf;
		struct shebang shebang;
		long fd, size;

		/* Opening a device or a FIFO could have effects that the failed exec has not. */
		if (SYS(SYS_newfstatat, directory_fd, path, &file, 0) || !S_ISREG(file.st_mode))
			break;
		if (gains_privilege(&file))
			return UNPROBED_PRIVILEGED;
		fd = SYS(SYS_openat, directory_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			break;
		size = SYS(SYS_pread64, fd, buffer, sizeof(buffer) - 1, 0);
		if (size > 0 && elf_headers_parse(&elf, (int)fd, buffer, (size_t)size)) {
			enum unprobed_reason unprobed_reason =
				by_name ?: judge_elf(&elf, buffer, sizeof(buffer));

			if (unprobed_needs_injection(unprobed_reason, NULL) && has_capabilities(fd))
				unprobed_reason = UNPROBED_PRIVILEGED;
			sys_close(fd);
			return unprobed_reason;
		}
		sys_close(fd);
		buffer[size > 0 ? size : 0] = '\0';
		if (!shebang_parse(buffer, &shebang))
			break;
		path = shebang.interpreter;
		directory_fd = AT_FDCWD;
	}
	return UNPROBED_NONE;
}

bool unprobed_needs_injection(enum unprobed_reason unprobed_reason, char *const *environment)
{
	/* Valgrind's tools are static programs, whose guest gets the probe preloaded. */
	return (unprobed_reason == UNPROBED_STATIC || unprobed_reason == UNPROBED_MUSL) &&
	       !environment_value(environment, "VALGRIND_LAUNCHER");
}

bool probe_is_readable(const char *probe_path)
{
	const long fd = SYS(SYS_openat, AT_FDCWD, probe_path, O_RDONLY | O_CLOEXEC);

	sys_close(fd);
	/* Like the exec, the second call does without the capabilities that a user has kept. */
	return (fd >= 0 || fd == -EMFILE) &&
	       SYS(SYS_faccessat, AT_FDCWD, probe_path, R_OK) != -EACCES;
}

enum unprobed_reason unprobed_reason_find(int directory_fd, const char *path,
					  char *const *environment, const char *probe_path)
{
	if (!probe_is_readable(probe_path))
		return UNPROBED_PROBE_UNREADABLE;
	/* A script that bundles what ldd lists would ship the probe. */
	if (environment_value(environment, "LD_TRACE_LOADED_OBJECTS"))
		return UNPROBED_ONLY_LISTED;
	return unprobed_reason_of_file(directory_fd, path);
}

struct environment_change unprobed_reason_allows(enum unprobed_reason unprobed_reason,
						 struct environment_change whole)
{
	switch (unprobed_reason) {
	case UNPROBED_NONE:
	/* A static program ignores LD_PRELOAD, and so passes the probe on to its children. */
	case UNPROBED_STATIC:
		return whole;
	case UNPROBED_MUSL:
	case UNPROBED_EMULATOR:
		/* An injected probe, or a guest with libonset.a, needs no more than this. */
		return (struct environment_change){ .session_entry = whole.session_entry };
	default:
		/* The loader would complain, or worse. */
		return (struct environment_change){ 0 };
	}
}
