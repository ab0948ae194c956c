/*
 * reader [HOW FILE PAGE]...: uses one page of a file after another, each in the named way. HOW may
 * also be "pause", which takes the same two words and lets a tracer see what came before.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096L

static char *map(int fd, long size)
{
	char *start = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (start == MAP_FAILED)
		err(1, "mmap");
	return start;
}

static void *touch(void *address)
{
	(void)*(volatile char *)address;
	return NULL;
}

static void use_mapped(const char *how, int fd, long offset)
{
	const long size = lseek(fd, 0, SEEK_END);
	char *start = map(fd, !strcmp(how, "remap") ? PAGE : size);
	pthread_t thread;

	if (!strcmp(how, "remap"))
		start = mremap(start, PAGE, (size_t)size, MREMAP_MAYMOVE);
	if (!strcmp(how, "fork")) {
		if (!fork())
			_exit(touch(start + offset) != NULL);
		wait(NULL);
	} else if (!strcmp(how, "thread")) {
		pthread_create(&thread, NULL, touch, start + offset);
		pthread_join(thread, NULL);
	} else {
		touch(start + offset);
	}
	if (!strcmp(how, "unmap"))
		munmap(start, (size_t)size);
	if (!strcmp(how, "discard"))
		madvise(start, (size_t)size, MADV_DONTNEED);
	if (!strcmp(how, "exec"))
		execl("/bin/true", "true", NULL);
}

static long use(const char *how, int fd, off_t offset)
{
	char byte;
	int ends[2];

	if (!strcmp(how, "pause"))
		return !usleep(300000);
	if (!strcmp(how, "read"))
		return lseek(fd, offset, SEEK_SET) == offset && read(fd, &byte, 1) == 1;
	if (!strcmp(how, "pread"))
		return pread(fd, &byte, 1, offset);
	if (!strcmp(how, "preadv"))
		return preadv(fd, &(struct iovec){ &byte, 1 }, 1, offset);
	if (!strcmp(how, "sendfile"))
		return !pipe(ends) && sendfile(ends[1], fd, &offset, 1) == 1;
	if (!strcmp(how, "splice"))
		return !pipe(ends) && splice(fd, &offset, ends[1], NULL, 1, 0) == 1;
	use_mapped(how, fd, offset);
	return 1;
}

int main(int count, char **arguments)
{
	for (char **step = arguments + 1; step + 2 < arguments + count; step += 3) {
		const int fd = open(step[1], O_RDONLY);

		if (fd < 0 || use(step[0], fd, strtol(step[2], NULL, 10) * PAGE) != 1)
			err(1, "%s %s", step[0], step[1]);
		close(fd);
	}
	return 0;
}
