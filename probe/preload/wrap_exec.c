/* The exec and spawn functions. They run in vfork children, so all memory is on the stack. */
#include "probe/preload/wrap_exec.h"

#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/launching.h"
#include "probe/preload/spawn_facts.h"
#include "probe/preload/target.h"
#include "shm/exec/environment.h"
#include "shm/exec/path_search.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

/* For older headers. */
__typeof__(posix_spawn) pidfd_spawn, pidfd_spawnp;

/* One call of any of these functions. */
struct launch {
	int (*perform)(const struct launch *launch, char *const *environment);
	const char *file;
	char *const *arguments;
	char *const *environment;
	bool searches_path;
	int fd; /* for execveat and fexecve */
	int flags;
	pid_t *child; /* for a spawn, which leaves 0 if it is unknown */
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
	int *pidfd; /* for pidfd_spawn */
};

static int launch_path(const struct launch *launch, const char *path)
{
	struct launching launching = {
		.directory_fd = launch->fd,
		.path = path,
		.arguments = launch->arguments,
		.environment = launch->environment,
		.is_spawn = launch->child,
		.is_unlocatable = *path != '/' && spawn_changes_directory(launch->actions),
	};
	const size_t size = launching_judge(&launching);
	char *const *environment =
		size ? launching_environment(&launching, alloca(size)) : launch->environment;
	int result;

	launching_begin(&launching);
	result = launch->perform(launch, environment);
	launching_end(&launching, result, launch->child && !result ? *launch->child : 0);
	return result;
}

static int run(const struct launch *launch)
{
	const char *search_path;
	size_t size;
	char *path;

	if (!recorder_handover() || !launch->file)
		return launch->perform(launch, launch->environment);
	if (!*launch->file && launch->fd != AT_FDCWD)
		return launch_path(launch, descriptor_path_of(launch->fd).text);
	if (!launch->searches_path || sandbox_is_entered())
		return launch_path(launch, launch->file);
	search_path = environment_value(*target_environment(), "PATH");
	size = program_path_size(launch->file, search_path);
	path = alloca(size <= PATH_MAX ? size : 1);
	/* The C library does the real search. Ours only tells which file to look at. */
	if (size > PATH_MAX || program_find(launch->file, search_path, path))
		return launch_path(launch, launch->file);
	return launch_path(launch, path);
}

/* With the environment untouched these call the same function, which another preload may wrap. */
static int perform_execv(const struct launch *launch, char *const *environment)
{
	if (environment == *target_environment())
		return (launch->searches_path ? NEXT(execvp) : NEXT(execv))(launch->file,
									    launch->arguments);
	return (launch->searches_path ? NEXT(execvpe)
				      : NEXT(execve))(launch->file, launch->arguments, environment);
}

static int perform_execve(const struct launch *launch, char *const *environment)
{
	return (launch->searches_path ? NEXT(execvpe)
				      : NEXT(execve))(launch->file, launch->arguments, environment);
}

static int perform_fexecve(const struct launch *launch, char *const *environment)
{
	return NEXT(fexecve)(launch->fd, launch->arguments, environment);
}

static int perform_execveat(const struct launch *launch, char *const *environment)
{
	__auto_type real = NEXT(execveat);

	/* glibc before 2.34 has none, but a program that looks for it finds ours. */
	if (!real)
		return (int)NEXT(syscall)(SYS_execveat, launch->fd, launch->file, launch->arguments,
					  environment, launch->flags);
	return real(launch->fd, launch->file, launch->arguments, environment, launch->flags);
}

static int perform_spawn(const struct launch *launch, char *const *environment)
{
	return (launch->searches_path ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
		launch->child, launch->file, launch->actions, launch->attributes, launch->arguments,
		environment);
}

static int perform_pidfd_spawn(const struct launch *launch, char *const *environment)
{
	__auto_type real = launch->searches_path ? NEXT(pidfd_spawnp) : NEXT(pidfd_spawn);
	const int result = real ? real(launch->pidfd, launch->file, launch->actions,
				       launch->attributes, launch->arguments, environment)
				: ENOSYS;

	if (!result && launch->pidfd && recorder_handover() && !sandbox_is_entered())
		*launch->child = spawn_find_pid(*launch->pidfd);
	return result;
}

static int exec_with(const char *file, bool searches_path, char *const *arguments,
		     char *const *environment)
{
	return run(&(struct launch){ perform_execve, file, arguments, environment, searches_path,
				     .fd = AT_FDCWD });
}

static int exec_inheriting(const char *file, bool searches_path, char *const *arguments)
{
	return run(&(struct launch){ perform_execv, file, arguments, *target_environment(),
				     searches_path, .fd = AT_FDCWD });
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
	return exec_with(path, false, arguments, environment);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
	return exec_with(file, true, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
	return exec_inheriting(path, false, arguments);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
	return exec_inheriting(file, true, arguments);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
	return run(&(struct launch){ perform_fexecve, "", arguments, environment, .fd = fd });
}

EXPORTED int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
		      int flags)
{
	return run(&(struct launch){ perform_execveat, path, arguments, environment, .fd = fd,
				     .flags = flags });
}

static int perform_system_call(const struct launch *launch, char *const *environment)
{
	if (launch->fd == AT_FDCWD && !launch->flags)
		return (int)NEXT(syscall)(SYS_execve, launch->file, launch->arguments, environment);
	return (int)NEXT(syscall)(SYS_execveat, launch->fd, launch->file, launch->arguments,
				  environment, launch->flags);
}

int exec_by_system_call(int fd, const char *path, char *const *arguments, char *const *environment,
			int flags)
{
	return run(&(struct launch){ perform_system_call, path, arguments, environment, .fd = fd,
				     .flags = flags });
}

enum list_form {
	LIST_PLAIN,
	LIST_SEARCHING,
	LIST_WITH_ENVIRONMENT,
};

static int exec_list(enum list_form form, const char *file, const char *first, va_list rest)
{
	size_t count = 0;
	char **arguments;
	va_list counter;

	va_copy(counter, rest);
	for (const char *next = first; next; next = va_arg(counter, const char *))
		count++;
	va_end(counter);
	arguments = alloca((count + 1) * sizeof(*arguments));
	arguments[0] = (char *)first;
	for (size_t index = 1; index <= count; index++)
		arguments[index] = va_arg(rest, char *);
	if (form == LIST_WITH_ENVIRONMENT)
		return exec_with(file, false, arguments, va_arg(rest, char *const *));
	return exec_inheriting(file, form == LIST_SEARCHING, arguments);
}

#define DEFINE_EXEC_LIST(name, form)                                                               \
	EXPORTED int name(const char *file, const char *first, ...)                                \
	{                                                                                          \
		va_list rest;                                                                      \
		int result;                                                                        \
                                                                                                   \
		va_start(rest, first);                                                             \
		result = exec_list(form, file, first, rest);                                       \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

DEFINE_EXEC_LIST(execl, LIST_PLAIN)
DEFINE_EXEC_LIST(execlp, LIST_SEARCHING)
DEFINE_EXEC_LIST(execle, LIST_WITH_ENVIRONMENT)

#define DEFINE_SPAWN(name, searches_path)                                                          \
	EXPORTED int name(pid_t *child, const char *file,                                          \
			  const posix_spawn_file_actions_t *actions,                               \
			  const posix_spawnattr_t *attributes, char *const arguments[],            \
			  char *const environment[])                                               \
	{                                                                                          \
		pid_t unwanted;                                                                    \
                                                                                                   \
		return run(&(struct launch){ perform_spawn, file, arguments, environment,          \
					     searches_path, AT_FDCWD, 0, child ?: &unwanted,       \
					     actions, attributes, NULL });                         \
	}

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

/*
 * These two came with glibc 2.39, and a program that looks them up must not find them before that.
 * So they have that version and no default one, which only a program linked with it can name.
 */
#define DEFINE_PIDFD_SPAWN(name, searches_path)                                                    \
	__asm__(".symver wrap_" #name ", " #name "@GLIBC_2.39");                                   \
	EXPORTED __typeof__(name) wrap_##name;                                                     \
	int wrap_##name(int *pidfd, const char *file, const posix_spawn_file_actions_t *actions,   \
			const posix_spawnattr_t *attributes, char *const arguments[],              \
			char *const environment[])                                                 \
	{                                                                                          \
		pid_t child = 0;                                                                   \
                                                                                                   \
		return run(&(struct launch){ perform_pidfd_spawn, file, arguments, environment,    \
					     searches_path, AT_FDCWD, 0, &child, actions,          \
					     attributes, pidfd });                                 \
	}

DEFINE_PIDFD_SPAWN(pidfd_spawn, false)
DEFINE_PIDFD_SPAWN(pidfd_spawnp, true)
