/*
 * causes WAY WORK
 *
 * Spends PLANTED_MS on the WORK, which the main thread does or waits for in that WAY. A thread and
 * a process are busy meanwhile, and nobody waits for them.
 */
#include <err.h>
#include <fcntl.h>
#include <onset.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PLANTED_MS 300
#define KEPT __attribute__((noinline))
/* Keeps the call before it from becoming a jump, which would take its caller off the stack. */
#define STAY() __asm__ volatile("")

static void (*work)(void);
static const char *way = "";
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t started, done;
static int ends[2];

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static KEPT void planted_sleep(void)
{
	usleep(PLANTED_MS * 1000);
	STAY();
}

/* As the C library's own are on some systems. An array of unknown size forces a frame pointer. */
static KEPT void __sleep_with_frame_pointer(int count)
{
	struct timespec times[count];

	times[0] = (struct timespec){ 0, PLANTED_MS * 1000000L };
	syscall(SYS_nanosleep, times, NULL);
}

static KEPT void planted_framed_sleep(void)
{
	const char *volatile frame = __builtin_frame_address(0);

	__sleep_with_frame_pointer(frame ? 1 : 2);
	STAY();
}

static KEPT void planted_timeout(void)
{
	int quiet[2];

	if (pipe(quiet) || poll(&(struct pollfd){ quiet[0], POLLIN, 0 }, 1, PLANTED_MS))
		err(1, "poll");
}

static KEPT void planted_loop(void)
{
	for (const long end = cpu_ms() + PLANTED_MS; cpu_ms() < end;)
		for (volatile int turn = 0; turn < 500000; turn++)
			continue;
}

/* Its time is in the C library, whose frames have no frame pointer. */
static KEPT void planted_copies(void)
{
	static char bytes[1 << 20];

	for (const long end = cpu_ms() + PLANTED_MS; cpu_ms() < end;)
		for (volatile size_t size = sizeof(bytes) - 30; size < sizeof(bytes); size++)
			__asm__ volatile("" : : "r"(memset(bytes, (int)size, size)) : "memory");
}

static KEPT void planted_reads(void)
{
	static char bytes[1 << 16];
	const int fd = open("/dev/urandom", O_RDONLY);

	for (const long end = cpu_ms() + PLANTED_MS; cpu_ms() < end;)
		if (read(fd, bytes, sizeof(bytes)) < 0)
			err(1, "read");
}

/* These two are not about their length. */
static void take_naps(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (int nap = 0; nap < 30000; nap++)
		usleep(20);
}

static void poll_uninterrupted(void)
{
	const int poller = epoll_create1(0);

	for (int turn = 0; turn < 50; turn++)
		if (epoll_wait(poller, &(struct epoll_event){ 0 }, 1, 5))
			err(1, "epoll_wait");
}

/* The test holds the lock, and lets go of it when this is there. */
static KEPT void planted_lock(void)
{
	close(open("waiting", O_CREAT | O_WRONLY, 0600));
	if (flock(open("held", O_RDONLY), LOCK_EX))
		err(1, "flock");
}

static KEPT void *unwanted_loop(void *unused)
{
	setpriority(PRIO_PROCESS, (id_t)gettid(), 19);
	for (;;)
		STAY();
	return unused;
}

static void start_unwanted_work(void)
{
	pthread_t thread;

	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		alarm(20);
		unwanted_loop(NULL);
	}
	pthread_create(&thread, NULL, unwanted_loop, NULL);
}

static bool is_way(const char *name)
{
	return !strcmp(way, name);
}

/* It lives on afterwards, so that only the hand-over itself can lead to it. */
static void *work_in_thread(void *unused)
{
	pthread_mutex_lock(&mutex);
	sem_post(&started);
	work();
	pthread_mutex_unlock(&mutex);
	sem_post(&done);
	if (!is_way("join"))
		pause();
	return unused;
}

static void wait_in_turns(void)
{
	struct timespec end;

	do {
		clock_gettime(CLOCK_REALTIME, &end);
		end.tv_nsec += PLANTED_MS * 1000000L * 2 / 5;
		end.tv_sec += end.tv_nsec / 1000000000;
		end.tv_nsec %= 1000000000;
	} while (sem_timedwait(&done, &end));
}

static void wait_for_thread(void)
{
	pthread_t thread;

	sem_init(&started, 0, 0);
	sem_init(&done, 0, 0);
	pthread_create(&thread, NULL, work_in_thread, NULL);
	sem_wait(&started);
	if (is_way("join"))
		pthread_join(thread, NULL);
	else if (is_way("mutex"))
		pthread_mutex_lock(&mutex);
	else if (is_way("retries"))
		wait_in_turns();
	else
		sem_wait(&done);
}

static void work_in_child(void)
{
	const int lock = open("lock", O_CREAT | O_RDWR, 0600);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (is_way("flock") && (flock(lock, LOCK_EX) || write(ends[1], "", 1) < 0))
		err(1, "flock");
	if (is_way("grandchild") && fork())
		wait(NULL);
	else
		work();
	if (is_way("child") || is_way("grandchild"))
		_exit(0);
	if (close(lock) || write(ends[1], "", 1) < 0)
		err(1, "write");
	pause();
}

static void wait_for_process(void)
{
	struct epoll_event event = { EPOLLIN, { 0 } };
	const int poller = epoll_create1(0);
	char byte;
	int child;

	if (is_way("socket") ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends))
		err(1, "pipe");
	if (!(child = fork()))
		work_in_child();
	close(ends[1]);
	if (is_way("child") || is_way("grandchild"))
		waitpid(child, NULL, 0);
	else if (is_way("epoll") && !epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event))
		epoll_wait(poller, &event, 1, 60000);
	else if (read(ends[0], &byte, 1) != 1)
		err(1, "read");
	if (is_way("flock"))
		flock(open("lock", O_RDONLY), LOCK_EX);
}

static __attribute__((constructor)) KEPT void early_setup(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*work)(void);
	} works[] = { { "sleep", planted_sleep },	  { "timeout", planted_timeout },
		      { "framed", planted_framed_sleep }, { "loop", planted_loop },
		      { "copies", planted_copies },	  { "reads", planted_reads },
		      { "lock", planted_lock },		  { "naps", take_naps },
		      { "polls", poll_uninterrupted } };

	for (size_t index = 0; count == 3 && index < sizeof(works) / sizeof(*works); index++)
		if (!strcmp(arguments[2], works[index].name))
			work = works[index].work;
	if (!work)
		errx(2, "usage: causes WAY WORK");
	way = arguments[1];
	if (is_way("constructor"))
		work();
	STAY();
}

static __attribute__((destructor)) KEPT void late_cleanup(void)
{
	if (is_way("destructor"))
		work();
	STAY();
}

int main(void)
{
	if (is_way("constructor") || is_way("destructor"))
		return 0;
	start_unwanted_work();
	if (is_way("marked"))
		onset_mark("begun");
	if (is_way("itself") || is_way("marked"))
		work();
	else if (is_way("join") || is_way("mutex") || is_way("semaphore") || is_way("retries"))
		wait_for_thread();
	else
		wait_for_process();
	if (is_way("marked")) {
		onset_mark("ready");
		pause();
	}
	return 0;
}
