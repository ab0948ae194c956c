#include "collector/setup/checks.h"
#include "formats/base/containers.h"
#include "formats/base/interruptions.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LONGEST_QUOTE = 400
};

__attribute__((format(printf, 1, 0))) static char *format_detail(const char *format,
								 va_list arguments)
{
	struct error detail;

	vsnprintf(detail.message, sizeof(detail.message), format, arguments);
	return memory_copy(detail.message, strlen(detail.message));
}

struct finding finding_works(const char *format, ...)
{
	struct finding finding = { .health = HEALTH_WORKS };
	va_list arguments;

	va_start(arguments, format);
	finding.detail = format_detail(format, arguments);
	va_end(arguments);
	return finding;
}

struct finding finding_of(const struct problem *problem, const char *format, ...)
{
	struct finding finding = { NULL, problem->health, NULL, problem->loss, problem->fix };
	va_list arguments;

	va_start(arguments, format);
	finding.detail = format_detail(format, arguments);
	va_end(arguments);
	return finding;
}

/* Reads to the end, so that the writer never waits. */
static void read_as_one_line(int fd, char *line)
{
	size_t length = 0;

	for (char byte; read(fd, &byte, 1) == 1;)
		if (length < LONGEST_QUOTE)
			line[length++] = (char)(byte == '\n' ? ' ' : byte);
	while (length && line[length - 1] == ' ')
		length--;
	line[length] = '\0';
}

bool examination_run(const struct examination *examination, const char *const *arguments,
		     struct error *said)
{
	int ends[2], streams[3] = { -1 }, pid, status = 0;
	struct launch_request request = { .arguments = (char *const *)arguments,
					  .streams = streams };
	char *path = NULL;
	int result;

	if (pipe2(ends, O_CLOEXEC))
		return !error_from_file(said, errno, "a pipe", "make it");
	streams[STDOUT_FILENO] = streams[STDERR_FILENO] = ends[1];
	result = launcher_find(arguments[0], &path, said);
	request.path = path;
	result = result ?: launcher_spawn(&examination->launcher, &request, environ, &pid, said);
	close(ends[1]);
	if (!result) {
		read_as_one_line(ends[0], said->message);
		waitpid(pid, &status, 0);
	}
	if (status && !*said->message)
		error_set(said, 0, "%s ended with %s %d", arguments[0],
			  WIFSIGNALED(status) ? "signal" : "status",
			  WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	close(ends[0]);
	free(path);
	return !result && !status;
}

struct finding *doctor_examine(void)
{
	/* What a recording depends on comes before it, so the first failure is the cause. */
	static const struct {
		const char *name;
		check_function *run;
	} checks[] = {
		{ "libraries", check_libraries },
		{ "shared memory", check_shared_memory },
		{ "cache", check_cache },
		{ "recording", check_recording },
		{ "io_uring", check_io_uring },
		{ "ptrace", check_ptrace },
		{ "perf events", check_perf_events },
		{ "counters", check_counters },
		{ "eviction", check_eviction },
		{ "lld", check_lld },
		{ "gold", check_gold },
		{ "GNU ld", check_gnu_ld },
	};
	struct examination examination = { .own_path = realpath("/proc/self/exe", NULL)
							       ?: memory_format("onset") };
	struct finding *findings = NULL;

	launcher_init(&examination.launcher);
	for (size_t index = 0; index < COUNT_OF(checks); index++) {
		/* A check removes its files before Ctrl-C takes effect. */
		const sigset_t earlier = interruptions_hold();

		arrput(findings, checks[index].run(&examination));
		interruptions_resume(&earlier);
		arrlast(findings).name = checks[index].name;
	}
	free(examination.own_path);
	return findings;
}

void findings_free(struct finding *findings)
{
	array_each(finding, findings)
		free(finding->detail);
	arrfree(findings);
}
