/* Uses onset.h. */
#include "steps.h"

#include <onset.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void few(char **arguments)
{
	onset_mark("first");
	if (!fork()) {
		onset_mark("in the child");
		_exit(0);
	}
	wait(NULL);
	onset_mark("\"quoted\",\nnon-ASCII: \xc3\xa9");
	onset_mark(NULL);
}

enum {
	FLOOD = 400000 /* each takes two cells, and a ring has 524,288 */
};

/* More than a ring holds, at a pace that the collector can follow. */
static void steady(char **arguments)
{
	for (int index = 0; index < FLOOD; index++) {
		onset_mark("tick");
		if (index % 10000 == 0)
			usleep(20000);
	}
}

/* The same while the collector, which is our parent, cannot run. */
static void flood(char **arguments)
{
	kill(getppid(), SIGSTOP);
	for (int index = 0; index < FLOOD; index++)
		onset_mark("tick");
	kill(getppid(), SIGCONT);
}

SCENARIOS(SCENARIO(few), SCENARIO(steady), SCENARIO(flood))
