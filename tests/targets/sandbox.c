/* Starts its arguments as a command, from places where the probe cannot simply follow. */
#include "steps.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))

static void install(unsigned number, unsigned verdict)
{
	struct sock_filter rules[] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
		/* Only a reader that takes both ways finds the verdict. */
		LOAD(args[0]),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, verdict),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
		       &(struct sock_fprog){ 6, rules }));
}

static void *run(void *arguments)
{
	int status;

	if (!fork())
		_exit(execvp(*(char **)arguments, arguments));
	CHECK(wait(&status) > 0);
	printf("status %d\n", status);
	return NULL;
}

static void kills_sockets(char **arguments)
{
	install(SYS_socket, SECCOMP_RET_KILL_PROCESS);
	run(arguments);
}

static void kills_probes(char **arguments)
{
	install(SYS_readlinkat, SECCOMP_RET_KILL_PROCESS);
	run(arguments);
}

static void refuses_sockets(char **arguments)
{
	install(SYS_socket, SECCOMP_RET_ERRNO | EPERM);
	run(arguments);
}

static void kills_ptrace(char **arguments)
{
	install(SYS_ptrace, SECCOMP_RET_KILL_PROCESS);
	run(arguments);
}

static void bad_filters(char **arguments)
{
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8) && errno == EFAULT);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 9, (void *)8 }) &&
	      errno == EFAULT);
	run(arguments);
}

static pthread_barrier_t has_filter;

static void *run_later(void *arguments)
{
	pthread_barrier_wait(&has_filter);
	return run(arguments);
}

static void older_thread(char **arguments)
{
	pthread_t thread;

	pthread_barrier_init(&has_filter, NULL, 2);
	CHECK(!pthread_create(&thread, NULL, run_later, arguments));
	install(SYS_readlinkat, SECCOMP_RET_KILL_PROCESS);
	pthread_barrier_wait(&has_filter);
	pthread_join(thread, NULL);
}

/* As a browser's zygote: its children can reach neither a socket nor /proc. It takes no command. */
static void jailed(char **arguments)
{
	(void)arguments;
	CHECK(!unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWPID) && !chroot("."));
	for (int depth = 0; depth < 3; depth++) {
		if (fork()) {
			CHECK(wait(NULL) > 0);
			_exit(depth);
		}
		usleep(100000);
	}
	raise(SIGKILL);
}

static void clones_network(char **arguments)
{
	struct clone_args request = { .flags = CLONE_NEWUSER | CLONE_NEWNET,
				      .exit_signal = SIGCHLD };

	CHECK(syscall(SYS_clone3, 8, sizeof(request)) == -1 && errno == EFAULT);
	if (!syscall(SYS_clone3, &request, sizeof(request)))
		_exit(execvp(*arguments, arguments));
	CHECK(wait(NULL) > 0);
}

/* With the C library's own functions, and an environment without the probe. */
static void spawn_through(void *library, char **arguments)
{
	__typeof__(posix_spawnp) *spawn = dlsym(library, "posix_spawnp");
	__typeof__(execve) *exec = dlsym(library, "execve");
	char *environment[] = { "LANG=C", NULL };
	int status;
	pid_t child;

	CHECK(spawn(&child, "/absent", NULL, NULL, arguments, environment) == ENOENT);
	CHECK(!spawn(&child, *arguments, NULL, NULL, arguments, environment));
	CHECK(waitpid(child, &status, 0) == child);
	CHECK(exec("/absent", arguments, environment) == -1);
	exec(*arguments, arguments, environment);
	abort();
}

static void binds_deeply(char **arguments)
{
	spawn_through(dlopen("libm.so.6", RTLD_NOW | RTLD_DEEPBIND), arguments);
}

static void opens_namespace(char **arguments)
{
	spawn_through(dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW), arguments);
}

SCENARIOS(SCENARIO(kills_sockets), SCENARIO(kills_probes), SCENARIO(refuses_sockets),
	  SCENARIO(kills_ptrace), SCENARIO(bad_filters), SCENARIO(older_thread), SCENARIO(jailed),
	  SCENARIO(clones_network), SCENARIO(binds_deeply), SCENARIO(opens_namespace))
