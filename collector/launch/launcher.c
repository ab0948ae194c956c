#include "collector/launch/launcher.h"

#include "formats/base/bytes.h"
#include "formats/base/clock.h"
#include "shm/exec/environment.h"
#include "shm/exec/path_search.h"
#include "shm/exec/unprobed.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CHILD_STACK_SIZE = 64 << 10,
};

void launch_record_free(struct launch_record *launch)
{
	if (!launch)
		return;
	free(launch->path);
	free(launch->arguments);
	free(launch);
}

static void raise_limit(int resource, struct rlimit *saved)
{
	getrlimit(resource, saved);
	setrlimit(resource, &(struct rlimit){ saved->rlim_max, saved->rlim_max });
}

void launcher_init(struct launcher *launcher)
{
	sigset_t write_failures;

	/* Fill closed standard streams, or a file of onset's would take one and get its messages.
	 */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR | O_CLOEXEC);
	sigemptyset(&write_failures);
	sigaddset(&write_failures, SIGPIPE);
	sigaddset(&write_failures, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &write_failures, &launcher->signal_mask);
	/* While SIGCHLD is ignored, the kernel throws exit statuses away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &launcher->on_child);
	raise_limit(RLIMIT_NOFILE, &launcher->files);
	raise_limit(RLIMIT_FSIZE, &launcher->file_size);
}

static int describe_failure(const char *name, int code, struct error *error)
{
	if (code == ENOENT || code == ENOTDIR) {
		error_set(error, code, "%s: command not found. Check its name and PATH.", name);
		return LAUNCH_NOT_FOUND;
	}
	error_set(error, code, "%s: cannot run it: %s. Check that it is an executable file.", name,
		  strerror(code));
	return LAUNCH_EXEC_FAILED;
}

int launcher_find(const char *name, char **path, struct error *error)
{
	const char *search_path = getenv("PATH");
	int result;

	*path = memory_resize(NULL, program_path_size(name, search_path) + strlen("./"));
	result = program_find(name, search_path, *path);
	/* Found through an empty entry of PATH. A slash keeps execvpe from searching again. */
	if (!result && !strchr(*path, '/'))
		stpcpy(stpcpy(*path, "./"), name);
	return result ? describe_failure(name, -result, error) : 0;
}

static struct launch_record *describe_launch(const struct launch_request *request)
{
	struct launch_record *launch = memory_zeroed(1, sizeof(*launch));
	char *folder = *request->path == '/' ? NULL : getcwd(NULL, 0);
	uint8_t *arguments = NULL;

	for (char *const *argument = request->arguments; *argument; argument++)
		bytes_put(&arguments, *argument, strlen(*argument) + 1);
	*launch = (struct launch_record){
		.unprobed_reason =
			unprobed_reason_find(AT_FDCWD, request->path, environ, request->probe_path),
		.path = memory_format("%s%s%s", folder ?: "", folder ? "/" : "", request->path),
		.arguments = memory_copy(arguments, arrlenu(arguments)),
		.arguments_size = arrlenu(arguments),
	};
	arrfree(arguments);
	free(folder);
	return launch;
}

/* In a child that runs in onset's memory. It makes only system calls, and returns their error. */
static int become_command(const struct launcher *launcher, const struct launch_request *request,
			  char *const *environment)
{
	for (int fd = STDIN_FILENO; request->streams && fd <= STDERR_FILENO; fd++)
		if (request->streams[fd] >= 0)
			dup2(request->streams[fd], fd);
	setrlimit(RLIMIT_NOFILE, &launcher->files);
	setrlimit(RLIMIT_FSIZE, &launcher->file_size);
	sigaction(SIGCHLD, &launcher->on_child, NULL);
	sigprocmask(SIG_SETMASK, &launcher->signal_mask, NULL);
	/* Unlike execve, this hands a script without #! to the shell. */
	execvpe(request->path, request->arguments, environment);
	return errno;
}

/* Returns the pid, and sets `exec_error` if the child could not exec. */
static int spawn(const struct launcher *launcher, const struct launch_request *request,
		 char *const *environment, volatile int *exec_error)
{
	/* posix_spawn cannot restore limits or an ignored SIGCHLD. onset has no signal handlers
	 * that could run on the shared stack. */
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	const int pid = vfork();

	if (pid)
		return pid;
	*exec_error = become_command(launcher, request, environment);
	_exit(127);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
}

struct held_child {
	const struct launcher *launcher;
	const struct launch_request *request;
	char *const *environment;
	volatile int *exec_error;
	int ends[2]; /* onset's and the child's */
};

static int run_held_child(void *context)
{
	const struct held_child *child = context;
	char go;

	close(child->ends[0]);
	if (SYS(SYS_read, child->ends[1], &go, 1) == 1)
		*child->exec_error =
			become_command(child->launcher, child->request, child->environment);
	return 127;
}

static bool is_injected(const struct launch_request *request, const struct launch_record *launch)
{
	return request->injector && unprobed_needs_injection(launch->unprobed_reason, environ);
}

static bool is_followed(const struct launch_request *request, const struct launch_record *launch)
{
	return request->before_unprobed && unprobed_reason_hides_children(launch->unprobed_reason);
}

/* As spawn, but the child waits until it is traced or followed. It updates the launch. */
static int spawn_held(struct held_child *child, struct launch_record *launch)
{
	const struct launch_request *request = child->request;
	struct injector *injector = is_injected(request, launch) ? request->injector : NULL;
	char *stack;
	int pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, child->ends))
		return -1;
	/* Not on this stack, where a sanitizer would keep the marks of frames that never return. */
	stack = memory_zeroed(1, CHILD_STACK_SIZE);
	pid = clone(run_held_child, stack + CHILD_STACK_SIZE, CLONE_VM | SIGCHLD, child);
	sys_close(child->ends[1]);
	if (pid > 0) {
		if (injector)
			launch->unprobed_reason = injector_seize(injector, pid, pid, INJECT_AT_EXEC)
							  ? UNPROBED_NONE
							  : UNPROBED_INJECTION_REFUSED;
		if (is_followed(request, launch)) {
			request->before_unprobed(request->unprobed_context, pid,
						 launch->unprobed_reason);
			launch->time_ns = monotonic_ns();
		}
		send(child->ends[0], "", 1, MSG_NOSIGNAL);
		if (injector)
			injector_await(injector, pid);
		/* The child's end closes as it leaves this memory. */
		while (SYS(SYS_read, child->ends[0], &(char){ 0 }, 1) == -EINTR)
			;
	}
	sys_close(child->ends[0]);
	free(stack);
	return pid;
}

void launcher_warm_up(const struct launcher *launcher, const int *streams)
{
	char *const arguments[] = { "/", NULL };
	const struct launch_request doomed = { "/", arguments, .streams = streams };
	volatile int exec_error = 0;
	const int pid = spawn(launcher, &doomed, environ, &exec_error);

	if (pid > 0)
		waitpid(pid, NULL, 0);
}

/* `held` is the launch if the child must wait before its exec, and otherwise NULL. */
static int start(const struct launcher *launcher, const struct launch_request *request,
		 char *const *environment, struct launch_record *held, int *pid,
		 struct error *error)
{
	volatile int exec_error = 0;
	struct held_child child = { launcher, request, environment, &exec_error, { -1, -1 } };
	int result;

	*pid = held ? spawn_held(&child, held) : spawn(launcher, request, environment, &exec_error);
	if (*pid < 0)
		return error_set(error, errno, "%s: cannot start a process: %s. Check `ulimit -u`.",
				 request->arguments[0], strerror(errno));
	if (!exec_error)
		return 0;
	waitpid(*pid, NULL, 0);
	result = describe_failure(request->arguments[0], exec_error, error);
	if (exec_error == ENOENT)
		error_set(error, ENOENT,
			  "%s: its interpreter is missing. Check its #! line, and that it does not "
			  "end in CRLF.",
			  request->arguments[0]);
	return result;
}

int launcher_spawn(const struct launcher *launcher, const struct launch_request *request,
		   char *const *environment, int *pid, struct error *error)
{
	return start(launcher, request, environment, NULL, pid, error);
}

int launcher_start(const struct launcher *launcher, const struct launch_request *request, int *pid,
		   struct launch_record **launch, struct error *error)
{
	struct environment_change change;
	char session_entry[SESSION_ENTRY_SIZE];
	void *environment;
	int result;

	*launch = describe_launch(request);
	session_format(request->session, session_entry);
	change = unprobed_reason_allows(
		(*launch)->unprobed_reason,
		(struct environment_change){ request->probe_path, session_entry });
	environment = memory_resize(NULL, environment_size(environ, &change));
	environment_apply(environ, &change, environment);
	if (request->before_start)
		request->before_start(request->context);
	(*launch)->time_ns = monotonic_ns();
	result = start(launcher, request, environment,
		       is_injected(request, *launch) || is_followed(request, *launch) ? *launch
										      : NULL,
		       pid, error);
	free(environment);
	if (result)
		launch_record_free(*launch);
	return result;
}
