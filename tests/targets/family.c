/* Every way of making a child. */
#include "steps.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

STEP(before)
STEP(both)
STEP(child)
STEP(parent)

static char *const calls[] = { "calls", NULL };

static int be_child(void *unused)
{
	step_before();
	step_child();
	step_both();
	_exit(5);
}

static void be_parent(int child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	printf("status %#x\n", status);
	step_both();
	step_parent();
}

static int raw_fork(void)
{
#ifdef SYS_fork
	return (int)syscall(SYS_fork);
#else
	return (int)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#endif
}

static void forked(char **arguments)
{
	int child;

	step_before();
	child = !arguments[0] ? fork() : raw_fork();
	if (!child)
		be_child(NULL);
	be_parent(child);
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
static void vforked(char **arguments)
{
	static volatile int is_shared;
	pthread_t thread;
	int child;

	CHECK(!arguments[0] || !pthread_create(&thread, NULL, idle, NULL));
	step_before();
	child = vfork();
	if (!child) {
		is_shared = 1;
		be_child(NULL);
	}
	CHECK(is_shared);
	be_parent(child);
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

static void cloned(char **arguments)
{
	static char stack[1 << 16];

	step_before();
	be_parent(clone(be_child, stack + sizeof(stack),
			CLONE_VM | SIGCHLD | (arguments[0] ? 0 : CLONE_VFORK), NULL));
}

static void spawned(char **arguments)
{
	int child;

	CHECK(!posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ));
	be_parent(child);
}

static void spawned_elsewhere(char **arguments)
{
	posix_spawn_file_actions_t actions;
	int child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addchdir_np(&actions, arguments[0]);
	CHECK(!posix_spawn(&child, arguments[1], &actions, NULL, calls, environ));
	be_parent(child);
}

static void killed_at_birth(char **arguments)
{
	const int child = raw_fork();

	if (!child)
		kill(getpid(), SIGKILL);
	be_parent(child);
}

/* Starts the program at arguments[1] without an environment, in the way that arguments[0] names. */
static void cleared(char **arguments)
{
	const char *how = arguments[0], *path = arguments[1];
	char *const nothing[] = { NULL };
	pthread_t thread;
	int child;

	clearenv();
	/* NOLINTBEGIN(cert-env33-c) */
	if (!strcmp(how, "system"))
		exit(system(path) || environ);
	if (!strcmp(how, "popen"))
		exit(pclose(popen(path, "w")) || environ);
	if (!strcmp(how, "threaded_system") && !pthread_create(&thread, NULL, idle, NULL))
		exit(system(path));
	/* NOLINTEND(cert-env33-c) */
	if (!strcmp(how, "posix_spawn") && !posix_spawn(&child, path, NULL, NULL, calls, nothing))
		exit(wait(NULL) != child);
	if (!strcmp(how, "posix_spawnp") && !posix_spawnp(&child, path, NULL, NULL, calls, nothing))
		exit(wait(NULL) != child);
	if (!strcmp(how, "execvpe"))
		execvpe(path, calls, nothing);
	if (!strcmp(how, "execlp"))
		execlp(path, "calls", NULL);
	if (!strcmp(how, "execveat"))
		execveat(AT_FDCWD, path, calls, nothing, 0);
	if (!strcmp(how, "syscall_at"))
		syscall(SYS_execveat, AT_FDCWD, path, calls, nothing, 0);
	if (!strcmp(how, "execve"))
		execve(path, calls, nothing);
	if (!strcmp(how, "execv"))
		execv(path, calls);
	if (!strcmp(how, "execvp"))
		execvp(path, calls);
	if (!strcmp(how, "execl"))
		execl(path, "calls", NULL);
	if (!strcmp(how, "execle"))
		execle(path, "calls", NULL, nothing);
	if (!strcmp(how, "syscall"))
		syscall(SYS_execve, path, calls, nothing);
	if (!strcmp(how, "fexecve"))
		fexecve(open(path, O_RDONLY), calls, nothing);
	abort();
}

static int spawn_static(char *scenario)
{
	int child;

	CHECK(!posix_spawnp(&child, "calls-static", NULL, NULL,
			    (char *[]){ "calls-static", scenario, NULL }, environ));
	return child;
}

/* Reaps children that cannot tell their own statuses, and sees only the stop of a last one. */
static void reaps(char **arguments)
{
	siginfo_t info;
	int child;

	CHECK(!waitid(P_PID, (id_t)spawn_static("fail"), &info, WEXITED));
	CHECK(!waitid(P_PID, (id_t)spawn_static("kill"), &info, WEXITED));
	child = spawn_static("_exit");
	CHECK(wait3(NULL, 0, NULL) == child);
	child = spawn_static("fail");
	CHECK(wait4(child, NULL, 0, NULL) == child);
	child = spawn_static("pause");
	CHECK(!kill(child, SIGSTOP) && waitpid(child, NULL, WUNTRACED) == child);
	signal(SIGCHLD, SIG_IGN);
	CHECK(!kill(child, SIGKILL) && wait(NULL) < 0);
}

static void failed_exec(char **arguments)
{
	step_before();
	CHECK(execl("/no/such/file", "x", NULL) == -1 && errno == ENOENT);
	CHECK(execlp("/etc/passwd", "x", NULL) == -1 && errno == EACCES);
	step_parent();
}

/* Waits for the file "go", runs `calls`, and says so in the file "finished". */
static void daemonised(char **arguments)
{
	CHECK(!daemon(1, 0));
	closefrom(0);
	step_child();
	for (int tries = 0; access("go", F_OK) && tries < 3000; tries++)
		usleep(10000);
	step_both();
	execlp("sh", "sh", "-c", "calls >output 2>&1; mv output finished", NULL);
}

/* Has as many children alive at once as it is told to. */
static void crowd(char **arguments)
{
	int gate[2], ready[2];
	char byte;

	CHECK(!pipe(gate) && !pipe(ready));
	for (long left = strtol(arguments[0], NULL, 10); left; left--) {
		const int child = fork();

		CHECK(child >= 0);
		if (!child) {
			close(gate[1]);
			_exit(write(ready[1], "", 1) != 1 || read(gate[0], &byte, 1));
		}
		CHECK(read(ready[0], &byte, 1) == 1);
	}
	close(gate[1]);
	while (wait(NULL) > 0)
		;
}

static void dropped_uid(char **arguments)
{
	CHECK(!setuid(65534));
	forked(arguments + 1);
	fflush(stdout);
	execv(arguments[0], calls);
}

SCENARIOS(SCENARIO(forked), SCENARIO(vforked), SCENARIO(cloned), SCENARIO(spawned),
	  SCENARIO(spawned_elsewhere), SCENARIO(killed_at_birth), SCENARIO(cleared),
	  SCENARIO(reaps), SCENARIO(failed_exec), SCENARIO(daemonised), SCENARIO(crowd),
	  SCENARIO(dropped_uid))
