/* Touches pages that a test can count. */
#include "steps.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <onset.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	PAGES = 1000,
	FLOOD_ROUNDS = 200,
};

static _Alignas(PAGE) char zeros[PAGES * PAGE];
static _Alignas(PAGE) char data[300 * PAGE] = { 1 };
static _Alignas(PAGE) char early[50 * PAGE];

__attribute__((noinline)) void touch(char *memory, size_t size)
{
	/* One huge page would take one fault for hundreds. */
	madvise(memory, size, MADV_NOHUGEPAGE); /* NOLINT(*-signal-handler,cert-sig30-c) */
	for (size_t at = 0; at < size; at += PAGE)
		((volatile char *)memory)[at] = 1;
}

static char *map_pages(size_t count)
{
	return mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((constructor)) static void construct(void)
{
	touch(early, sizeof(early));
}

static void known(char **arguments)
{
	touch(zeros, sizeof(zeros));
	onset_mark("half");
	touch(data, sizeof(data));
	touch(map_pages(200), 200 * PAGE);
}

static void *touch_zeros(void *unused)
{
	touch(zeros, sizeof(zeros));
	return unused;
}

static void family(char **arguments)
{
	pthread_t thread;

	if (!fork()) {
		pthread_create(&thread, NULL, touch_zeros, NULL);
		pthread_join(thread, NULL);
		raise(SIGKILL);
	}
	wait(NULL);
}

static void on_term(int signal)
{
	touch(data, sizeof(data));
	_exit(0);
}

static void serve(char **arguments)
{
	signal(SIGTERM, on_term);
	touch(zeros, sizeof(zeros));
	onset_mark("ready");
	while (*arguments) {
		madvise(zeros, sizeof(zeros), MADV_DONTNEED);
		touch(zeros, sizeof(zeros));
	}
	pause();
}

/* moved FILE [library]: moves memory to where the file has just been, as realloc may. */
static void moved(char **arguments)
{
	char *memory = map_pages(PAGES), *gap;

	if (arguments[1]) {
		/* Named outright, it would draw a warning in the static build. */
		void *library =
			((__typeof__(&dlopen))dlsym(RTLD_DEFAULT, "dlopen"))(*arguments, RTLD_NOW);

		gap = (char *)((uintptr_t)dlsym(library, "big") & -PAGE);
		dlclose(library);
	} else {
		gap = mmap(NULL, sizeof(zeros), PROT_READ, MAP_PRIVATE, open(*arguments, O_RDONLY),
			   0);
		munmap(gap, sizeof(zeros));
	}
	touch(mremap(memory, sizeof(zeros), sizeof(zeros), MREMAP_MAYMOVE | MREMAP_FIXED, gap),
	      sizeof(zeros));
}

/* More than the buffers hold. With an argument, the collector cannot run meanwhile. */
static void flood(char **arguments)
{
	kill(getppid(), *arguments ? SIGSTOP : 0);
	for (int round = 0; round < FLOOD_ROUNDS; round++) {
		touch(zeros, sizeof(zeros));
		madvise(zeros, sizeof(zeros), MADV_DONTNEED);
	}
	kill(getppid(), SIGCONT);
}

SCENARIOS(SCENARIO(known), SCENARIO(family), SCENARIO(serve), SCENARIO(moved), SCENARIO(flood))
