/*
 * write-copy MODULE COPY first-calls|system-calls DISTANCE
 *
 * Prepares an armed copy for check-stubs.py, with its stubs moved as the probe would move them. It
 * prints where they lie, and then each site with its stub and its function's start, or 0.
 */
#include "collector/binary/prepare.h"
#include "collector/prepared/prepared.h"
#include "shm/aarch64/stubs.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int count, char **arguments)
{
	struct prepared prepared;
	const struct armed_layout *layout = &prepared.summary.layout;
	_Atomic uint32_t percent;
	int64_t distance;
	uint8_t *stubs;
	int fd;

	if (count != 5)
		errx(2, "usage: write-copy MODULE COPY first-calls|system-calls DISTANCE");
	distance = strtoll(arguments[4], NULL, 0);
	fd = open(arguments[2], O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (prepare_module(open(arguments[1], O_RDONLY | O_CLOEXEC), arguments[1],
			   strcmp(arguments[3], "first-calls") ? COPY_SYSTEM_CALLS
							       : COPY_FIRST_CALLS,
			   fd, &percent) ||
	    prepared_open(&prepared, fd) || !layout->stubs.size)
		errx(2, "%s has no armed copy", arguments[1]);
	stubs = mmap(NULL, layout->stubs.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		     (off_t)layout->stubs.offset);
	if (stubs == MAP_FAILED)
		err(2, "%s", arguments[2]);
	printf("%" PRId64 " %" PRIu64 " %" PRIu64 " %zu\n", (int64_t)layout->stubs.address,
	       layout->stubs.offset, armed_link_size(layout->function_count),
	       sizeof(struct armed_link));
	for (uint32_t index = 0; index < layout->function_count + layout->guard_count; index++) {
		const struct armed_site *site = (const struct armed_site *)stubs + index;
		const struct prepared_function none = { 0 },
					       *function = index < layout->function_count
								   ? &prepared.functions[index]
								   : &none;

		if (!a64_move_stub(site, stubs + site->stub, distance))
			errx(2, "the stub of %#" PRIx32 " is out of reach", site->address);
		printf("%" PRIu32 " %" PRIu32 " %d %" PRIu64 " %" PRIu32 "\n", site->address,
		       site->stub, site->stub_size, function->address, function->size);
	}
	return 0;
}
