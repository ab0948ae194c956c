/*
 * Preloaded, it holds the program named WITNESSED after the probe has armed it and before its first
 * instruction, until `audit watch` has set its breakpoints.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((constructor)) static void await_witness(void)
{
	const int pid = getpid();
	struct pollfd fifo = { 0 };

	if (strcmp(program_invocation_short_name, getenv("WITNESSED") ?: "") != 0)
		return;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	fifo.fd = open("witness", O_WRONLY | O_CLOEXEC);
	if (write(fifo.fd, &pid, sizeof(pid)) != sizeof(pid))
		abort();
	/* Until the reader closes it. */
	while (poll(&fifo, 1, -1) < 0)
		;
	close(fifo.fd);
}
