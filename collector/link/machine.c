#include "collector/link/machine.h"

#include "collector/modules/companions.h"
#include "collector/modules/unarmed.h"
#include "collector/order/deployment.h"
#include "collector/os/process_facts.h"
#include "formats/base/clock.h"
#include "shm/exec/elf_headers.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
	DEFAULT_READ_AHEAD = 128 << 10
};

static int read_with(program_reader *read_program, const char *path, struct program *program,
		     struct error *error)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	char *whole_path;
	int result;

	if (fd < 0)
		return error_from_file(error, errno, path, "read");
	whole_path = realpath(path, NULL);
	result = read_program(fd, whole_path ?: path, program);
	free(whole_path);
	close(fd);
	if (result == -ENOEXEC)
		return error_set(error, ENOEXEC,
				 "%s: not a 64-bit ELF executable or shared library. Name the file "
				 "that the link writes.",
				 path);
	if (result == -EBADMSG)
		return error_set(error, EBADMSG,
				 "%s: the file is cut short. Link or copy it again.", path);
	return result ? error_from_file(error, -result, path, "read") : 0;
}

int machine_read_program(const char *path, struct program *program, struct error *error)
{
	program_reader *survey = companion_load("survey_program");

	*program = (struct program){ 0 };
	if (!survey)
		return error_set(error, ENOENT,
				 "%s: cannot read it without libonset-prepare.so, which does not "
				 "load. Run `make` or `make install` again.",
				 path);
	return read_with(survey, path, program, error);
}

int machine_find_unarmed(const char *path, struct program *program, struct error *error)
{
	return read_with(unarmed_mark, path, program, error);
}

uint64_t machine_program_changed_ns(const char *path)
{
	struct elf_headers elf;
	struct stat file;
	bool is_program;
	int fd;

	/* To open a pipe would wake its writer. */
	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	is_program = elf_headers_read(&elf, fd) && (elf.type == ET_EXEC || elf.type == ET_DYN);
	close(fd);
	return is_program ? timespec_ns(file.st_ctim) : 0;
}

/* Takes over `folder`. */
static bool read_setting(char *folder, uint64_t *bytes)
{
	char *path = memory_format("%s/read_ahead_kb", folder);
	char text[32];
	const bool found = read_small_file(path, text, sizeof(text));

	if (found)
		*bytes = strtoull(text, NULL, 10) << 10;
	free(path);
	free(folder);
	return found;
}

static bool read_device_setting(dev_t device, uint64_t *bytes)
{
	const unsigned high = major(device), low = minor(device);

	/* FUSE on a disk; a whole disk, NFS or other FUSE; and a partition, which has its disk's.
	 */
	return read_setting(memory_format("/sys/class/bdi/%u:%u-fuseblk", high, low), bytes) ||
	       read_setting(memory_format("/sys/class/bdi/%u:%u", high, low), bytes) ||
	       read_setting(memory_format("/sys/dev/block/%u:%u/../queue", high, low), bytes);
}

/* btrfs has one setting for all its disks, under its UUID. */
static bool read_btrfs_setting(const char *path, uint64_t *bytes)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct btrfs_ioctl_fs_info_args system = { 0 };
	const bool is_btrfs = fd >= 0 && !ioctl(fd, BTRFS_IOC_FS_INFO, &system);
	char uuid[sizeof("00112233-4455-6677-8899-aabbccddeeff")], *end = uuid;

	sys_close(fd);
	for (int index = 0; index < BTRFS_FSID_SIZE; index++)
		end += sprintf(end, "%s%02x",
			       index >= 4 && index <= 10 && index % 2 == 0 ? "-" : "",
			       system.fsid[index]);
	return is_btrfs && read_setting(memory_format("/sys/fs/btrfs/%s/bdi", uuid), bytes);
}

struct read_ahead machine_read_ahead(const char *path)
{
	struct read_ahead read_ahead = { .bytes = DEFAULT_READ_AHEAD };
	struct utsname system;
	struct stat file;

	read_ahead.is_centred =
		!uname(&system) && deployment_kernel_of(system.release) == KERNEL_READS_AROUND;
	read_ahead.is_assumed =
		stat(path, &file) || !(read_device_setting(file.st_dev, &read_ahead.bytes) ||
				       read_btrfs_setting(path, &read_ahead.bytes));
	return read_ahead;
}
