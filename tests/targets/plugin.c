/* A shared library with a constructor. */
#include "steps.h"

STEP(plugin_constructor)
STEP(plugin_work)

__attribute__((constructor)) static void construct(void)
{
	step_plugin_constructor();
}

int plugin_answer(void);

int plugin_answer(void)
{
	step_plugin_work();
	return 42;
}
