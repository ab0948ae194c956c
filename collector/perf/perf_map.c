#include "collector/perf/perf_map.h"

#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "formats/base/search.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's times are those of the last timer tick. */
#define FILE_TIME_SLACK (20 * MILLISECOND)

struct jit_symbol {
	uint64_t address, size;
	char *name;
};

/* Anybody can write to /tmp, so the file must be a plain one, and ours unless we are root. */
static FILE *open_map(int pid, uint64_t start_ns)
{
	const uint64_t wall_start_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - start_ns);
	struct stat file;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	if (fd >= 0 && !fstat(fd, &file) && S_ISREG(file.st_mode) &&
	    (file.st_uid == geteuid() || !geteuid()) &&
	    timespec_ns(file.st_mtim) + FILE_TIME_SLACK >= wall_start_ns)
		return memory_checked(fdopen(fd, "r"));
	sys_close(fd);
	return NULL;
}

/* A line is "START SIZE NAME", in hexadecimal. Where code was replaced, the last line holds. */
static void take_line(char *line, const uint64_t *addresses, struct jit_symbol *holders)
{
	struct jit_symbol symbol = { .address = strtoull(line, &line, 16) };
	size_t index;

	symbol.size = strtoull(line, &line, 16);
	line += strspn(line, " \t");
	index = partition_point(address, addresses, arrlenu(addresses), *address < symbol.address);
	for (; index < arrlenu(addresses) && addresses[index] - symbol.address < symbol.size;
	     index++) {
		free(holders[index].name);
		symbol.name = memory_copy(line, strcspn(line, "\r\n"));
		holders[index] = symbol;
	}
}

bool perf_map_describe(int pid, uint64_t start_ns, const uint64_t *addresses,
		       const struct description *description)
{
	FILE *map = open_map(pid, start_ns);
	struct jit_symbol *holders;
	uint64_t covered = 0;
	char *line = NULL;
	size_t size = 0;

	if (!map)
		return false;
	holders = memory_zeroed(arrlenu(addresses), sizeof(*holders));
	while (getline(&line, &size, map) > 0)
		take_line(line, addresses, holders);
	for (struct jit_symbol *symbol = holders; symbol < holders + arrlenu(addresses); symbol++) {
		if (symbol->name && *symbol->name && symbol->address >= covered) {
			description->add(description->context, false, symbol->name, symbol->address,
					 symbol->size, true);
			covered = symbol->address + symbol->size;
		}
		free(symbol->name);
	}
	free(holders);
	free(line);
	fclose(map);
	return true;
}
