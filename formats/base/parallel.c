#include "formats/base/parallel.h"

#include "formats/base/containers.h"

#include <pthread.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

uint32_t parallel_processors(void)
{
	cpu_set_t allowed;

	/* This fails on a machine with more than the set can hold. */
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return (uint32_t)MAX(get_nprocs(), 1);
	return (uint32_t)CPU_COUNT(&allowed);
}

void parallel_run(size_t limit, void *(*work)(void *context), void *context)
{
	pthread_t *threads = NULL, started;

	/* With fewer threads than processors, it is only slower. */
	for (size_t count = MIN(limit, parallel_processors());
	     count > 1 && !pthread_create(&started, NULL, work, context); count--)
		arrput(threads, started);
	work(context);
	array_each(thread, threads)
		pthread_join(*thread, NULL);
	arrfree(threads);
}
