/* Programs that take away what a probe relies on, or that would notice one. */
#include "steps.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SET_MDWE = 65, /* PR_SET_MDWE, Linux 6.3 */
	REFUSE_EXEC_GAIN = 1,
};

STEP(before)
STEP(after)

static void locks_memory(char **arguments)
{
	step_before();
	CHECK(!mlockall(MCL_CURRENT));
	step_after();
}

static void denies_write_execute(char **arguments)
{
	if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
		exit(77);
	execvp(arguments[0], arguments);
}

/* The filter kills whatever asks for its parent, as a probe does in each new image. */
static void sandboxed(char **arguments)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	int status;

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter }));
	step_after();
	if (!fork()) {
		step_before();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (!vfork()) {
		step_before();
		_exit(execlp("false", "false", NULL));
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 1);
	execvp(arguments[0], arguments);
}

static void strict(char **arguments)
{
	step_before();
	CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL));
	step_after();
	syscall(SYS_exit, 0);
}

/* Calls `visit` with each line of the memory map, and the range that it is for. */
static void each_mapping(void (*visit)(const char *line, char *start, char *end))
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[8192], *rest;

	while (fgets(line, sizeof(line), maps)) {
		char *start = (char *)strtoul(line, &rest, 16);

		visit(line, start, (char *)strtoul(rest + 1, NULL, 16));
	}
	fclose(maps);
}

static int scribble_byte;

static void scribble(const char *line, char *start, char *end)
{
	if (strstr(line, "memfd:onset"))
		memset(start, scribble_byte, (size_t)(end - start));
}

static void scribbles(char **arguments)
{
	step_before();
	scribble_byte = (int)strtol(arguments[0], NULL, 0);
	each_mapping(scribble);
	step_after();
	fflush(stdout);
	if (!fork())
		execlp("calls", "calls", NULL);
	wait(NULL);
}

static void print_if_ours(const char *line, char *start, char *end)
{
	if ((char *)step_before >= start && (char *)step_before < end)
		fputs(strchr(line, '/'), stdout);
}

static void finds_itself(char **arguments)
{
	step_before();
	each_mapping(print_if_ours);
}

static void keeps_errno(char **arguments)
{
	CHECK(errno == 0);
	errno = EDOM;
	step_before();
	CHECK(errno == EDOM);
	if (!fork())
		_exit(errno);
	CHECK(errno == EDOM);
	CHECK(wait(&scribble_byte) > 0 && WEXITSTATUS(scribble_byte) == EDOM);
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int signal)
{
	signals_seen++;
}

/* Says when it is ready, and exits with the number of times that the signal came. */
static void counts_signals(char **arguments)
{
	signal((int)strtol(arguments[0], NULL, 10), count_signal);
	fclose(fopen("ready", "w"));
	for (int tries = 0; !signals_seen && tries < 3000; tries++)
		usleep(10000);
	usleep(300000);
	exit(signals_seen);
}

SCENARIOS(SCENARIO(locks_memory), SCENARIO(denies_write_execute), SCENARIO(sandboxed),
	  SCENARIO(strict), SCENARIO(scribbles), SCENARIO(finds_itself), SCENARIO(keeps_errno),
	  SCENARIO(counts_signals))
