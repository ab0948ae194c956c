#include "shm/clock_frame.h"

#include "shm/exec/session.h"
#include "shm/os/sys.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* PROC_TIME_INIT_INO, which is the same on every machine. */
#define INITIAL_TIME_NAMESPACE UINT64_C(0xeffffffa)

enum {
	ORIGIN_TRIES = 3
};

static uint64_t read_ns(clock_reader *read_clock, clockid_t clock)
{
	struct timespec time = { 0 };

	if (read_clock)
		read_clock(clock, &time);
	else
		SYS(SYS_clock_gettime, clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t clock_origin(clock_reader *read_clock)
{
	uint64_t before_ns, wall_ns, after_ns = read_ns(read_clock, CLOCK_MONOTONIC_COARSE);
	int tries = 0;

	/* The coarse clocks stand still between ticks, so their difference is exact. */
	do {
		before_ns = after_ns;
		wall_ns = read_ns(read_clock, CLOCK_REALTIME_COARSE);
		after_ns = read_ns(read_clock, CLOCK_MONOTONIC_COARSE);
	} while (after_ns != before_ns && ++tries < ORIGIN_TRIES);
	return wall_ns - after_ns;
}

/* `name` points into `path`, where the folder ends. Returns 0 if there is no such file. */
static uint64_t inode_in(const char *path, char *name, const char *file)
{
	struct stat status = { 0 };

	stpcpy(name, file);
	SYS(SYS_newfstatat, AT_FDCWD, path, &status, 0);
	return status.st_ino;
}

static const char *parse_signed(const char *text, int64_t *number)
{
	uint64_t size;
	bool is_negative;

	while (*text == ' ')
		text++;
	is_negative = *text == '-';
	text = parse_number(text + is_negative, &size, 10);
	*number = is_negative ? -(int64_t)size : (int64_t)size;
	return text;
}

bool clock_offset_read(int pid, int64_t *offset_ns)
{
	static const char label[] = "monotonic";
	char path[48], text[48] = { 0 };
	char *name = pid ? format_number(stpcpy(path, "/proc/"), (uint32_t)pid, 10)
			 : stpcpy(path, "/proc/self");
	const uint64_t own_namespace = inode_in(path, name, "/ns/time");
	int64_t seconds, nanoseconds;
	long fd;

	if (own_namespace == INITIAL_TIME_NAMESPACE) {
		*offset_ns = 0;
		return true;
	}
	/* The file has the offsets of the process's children, which differ after an unshare. */
	if (!own_namespace || own_namespace != inode_in(path, name, "/ns/time_for_children"))
		return false;
	stpcpy(name, "/timens_offsets");
	fd = SYS(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		SYS(SYS_pread64, fd, text, sizeof(text) - 1, 0);
	sys_close(fd);
	if (strncmp(text, label, strlen(label)) != 0)
		return false;
	parse_signed(parse_signed(text + strlen(label), &seconds), &nanoseconds);
	*offset_ns = seconds * 1000000000 + nanoseconds;
	return true;
}
