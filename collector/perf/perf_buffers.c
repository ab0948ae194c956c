#include "collector/perf/perf_buffers.h"

#include "collector/os/process_facts.h"
#include "collector/perf/processors.h"
#include "formats/base/bytes.h"
#include "formats/base/clock.h"
#include "formats/model/cpu.h"
#include "shm/clock_frame.h"
#include "shm/os/page.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
	/* What the kernel allows each processor without counting it under `ulimit -l`. A fault
	 * takes 48 bytes. */
	FREE_BUFFER_BYTES = 512 << 10,
	LARGEST_BUFFER_BYTES = 2 << 20,
	ALL_BUFFERS_BYTES = 4 << 20,
	SMALLEST_BUFFER_BYTES = 64 << 10,
	LARGEST_SAMPLE = STACK_COPY_BYTES + 256,
	LARGEST_RECORD = PATH_MAX + 128, /* of the others: a mapping */
	WAKE_BYTES = 128 << 10,
	READ_LOST = 1 << 4, /* PERF_FORMAT_LOST, Linux 6.0 */
};

/* CPU samples are large and have buffers of their own, so that they never crowd out the rest. */
struct buffer {
	struct watch watch; /* on the event that has the buffer */
	bool has_samples;
	int processor;
	int major_fd; /* or -1, with samples and on demand */
	uint64_t major_id;
	size_t size;
	struct perf_event_mmap_page *control;
};

struct perf_buffers {
	struct event_loop *loop;
	struct perf_sources sources;
	struct buffer *processors; /* an array that never moves */
	struct perf_item *pending; /* an array */
	struct pollfd *followers;  /* an array of the events that perf_buffers_follow has opened */
	size_t live_followers;	   /* when those were last looked through */
	uint64_t item_count, reported_lost, reported_lost_samples;
	int64_t clock_offset_ns; /* of our time namespace, which the kernel's records ignore */
	size_t size;		 /* of the larger buffers */
	int anchor_fd;
	int total_fds[2]; /* count the minor and the major faults on any processor, or are -1 */
	bool reads_lost, samples_kernel, is_urgent;
};

static uint64_t fault_event(bool is_major)
{
	return is_major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS_MIN;
}

/*
 * This process never execs, so its own events stay off. Each child inherits a copy, which its exec
 * switches on.
 */
static struct perf_event_attr inherited_event(const struct perf_buffers *buffers,
					      const struct buffer *buffer, uint64_t config)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_ADDR | PERF_SAMPLE_ID,
		.read_format = buffers->reads_lost ? READ_LOST : 0,
		.disabled = true,
		.inherit = true,
		.enable_on_exec = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.sample_id_all = true,
		.watermark = true,
		.wakeup_watermark =
			(uint32_t)(buffer->has_samples ? buffer->size / 4
						       : MIN(WAKE_BYTES, buffer->size / 4)),
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
}

static int open_event(struct perf_event_attr event, int processor)
{
	return (int)SYS(SYS_perf_event_open, &event, 0, processor, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr main_event(const struct perf_buffers *buffers,
					 const struct buffer *buffer)
{
	struct perf_event_attr event = inherited_event(
		buffers, buffer,
		buffers->sources.minor_faults ? fault_event(false) : PERF_COUNT_SW_DUMMY);

	event.mmap = event.mmap2 = event.mmap_data = true;
	event.comm = event.comm_exec = event.task = true;
	event.context_switch = buffers->sources.switches;
	return event;
}

static struct perf_event_attr demanded_event(const struct perf_buffers *buffers,
					     const struct buffer *buffer)
{
	struct perf_event_attr event = main_event(buffers, buffer);

	event.mmap_data = event.enable_on_exec = false;
	event.wakeup_watermark = 1;
	return event;
}

static struct perf_event_attr sample_event(const struct perf_buffers *buffers,
					   const struct buffer *buffer)
{
	struct perf_event_attr event = inherited_event(buffers, buffer, PERF_COUNT_SW_CPU_CLOCK);

	event.sample_period = CPU_PERIOD_NS;
	event.exclude_kernel = !buffers->samples_kernel;
	if (buffers->sources.registers) {
		event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		event.sample_regs_user = perf_register_mask(buffers->sources.registers);
		event.sample_stack_user = STACK_COPY_BYTES;
	}
	return event;
}

/*
 * Where a child has inherited every event, the kernel may swap the two sets to save time. The
 * child's exec then uses up the originals, and later children stay off. One event that is not
 * inherited prevents that.
 */
static int open_anchor(void)
{
	const struct perf_event_attr event = { .size = sizeof(event),
					       .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_DUMMY,
					       .disabled = true,
					       .exclude_kernel = true,
					       .exclude_hv = true };

	return (int)SYS(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A processor that comes online later has no buffer. These tell how many faults it took. */
static int open_totals(struct perf_buffers *buffers)
{
	for (int is_major = 0; is_major < 2; is_major++) {
		const struct perf_event_attr event = { .size = sizeof(event),
						       .type = PERF_TYPE_SOFTWARE,
						       .config = fault_event(is_major),
						       .disabled = true,
						       .inherit = true,
						       .enable_on_exec = true,
						       .exclude_kernel = true,
						       .exclude_hv = true };
		const int fd =
			(int)SYS(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

		if (fd < 0)
			return fd;
		buffers->total_fds[is_major] = fd;
	}
	return 0;
}

static void on_filling(void *buffers, struct watch *watch)
{
	(void)watch;
	((struct perf_buffers *)buffers)->is_urgent = true;
}

static int open_samples(struct perf_buffers *buffers, int processor)
{
	struct buffer buffer = { .watch = { .fired = on_filling, .context = buffers },
				 .has_samples = true,
				 .major_fd = -1,
				 .size = buffers->size };

	buffer.watch.fd = open_event(sample_event(buffers, &buffer), processor);
	if (buffer.watch.fd == -EACCES && buffers->samples_kernel) {
		buffers->samples_kernel = false;
		buffer.watch.fd = open_event(sample_event(buffers, &buffer), processor);
	}
	arrput(buffers->processors, buffer);
	return MIN(buffer.watch.fd, 0);
}

/* Its event only holds the buffer: it stays off, and nobody inherits it. */
static int open_on_demand(struct perf_buffers *buffers, struct buffer buffer)
{
	struct perf_event_attr event = demanded_event(buffers, &buffer);

	event.inherit = false;
	buffer.major_fd = -1;
	buffer.watch.fd = open_event(event, buffer.processor);
	if (buffer.watch.fd < 0)
		return buffer.watch.fd == -ENODEV ? 0 : buffer.watch.fd;
	arrput(buffers->processors, buffer);
	return 0;
}

static int open_processor(struct perf_buffers *buffers, int processor)
{
	struct buffer buffer = { .watch = { .fired = on_filling, .context = buffers },
				 .processor = processor,
				 .size = buffers->size };

	if (buffers->sources.is_on_demand)
		return open_on_demand(buffers, buffer);
	/* Without faults its records are few, and the samples need the locked memory. */
	if (buffers->sources.samples && !buffers->sources.minor_faults)
		buffer.size = MAX(buffer.size / 2, SMALLEST_BUFFER_BYTES);
	buffer.watch.fd = open_event(main_event(buffers, &buffer), processor);
	if (buffer.watch.fd == -EINVAL && !buffers->processors) {
		buffers->reads_lost = false;
		buffer.watch.fd = open_event(main_event(buffers, &buffer), processor);
	}
	if (buffer.watch.fd < 0)
		return buffer.watch.fd == -ENODEV ? 0 : buffer.watch.fd; /* it has gone offline */
	buffer.major_fd =
		open_event(inherited_event(buffers, &buffer, fault_event(true)), processor);
	arrput(buffers->processors, buffer);
	if (buffer.major_fd < 0)
		return buffer.major_fd;
	return buffers->sources.samples ? open_samples(buffers, processor) : 0;
}

static void close_processors(struct perf_buffers *buffers)
{
	array_each(buffer, buffers->processors) {
		if (buffer->control)
			munmap(buffer->control, page_size() + buffer->size);
		sys_close(buffer->major_fd);
		sys_close(buffer->watch.fd);
	}
	arrfree(buffers->processors);
}

/* -ENOMEM means that the buffers cannot be locked. */
static int open_processors(struct perf_buffers *buffers, const int *numbers)
{
	int failure = 0;

	array_each(number, numbers)
		failure = failure ?: open_processor(buffers, *number);
	if (failure || !buffers->processors)
		return failure ?: -ENODEV;
	array_each(buffer, buffers->processors) {
		void *memory = mmap(NULL, page_size() + buffer->size, PROT_READ | PROT_WRITE,
				    MAP_SHARED, buffer->watch.fd, 0);

		if (memory == MAP_FAILED)
			return -ENOMEM;
		buffer->control = memory;
	}
	return 0;
}

static int open_largest_buffers(struct perf_buffers *buffers)
{
	int *online = processors_online();
	int failure;

	buffers->size =
		buffers->sources.is_on_demand ? FREE_BUFFER_BYTES / 2 : LARGEST_BUFFER_BYTES;
	while (buffers->size > FREE_BUFFER_BYTES &&
	       buffers->size * arrlenu(online) > ALL_BUFFERS_BYTES)
		buffers->size /= 2;
	/* An event's wake-up mark is fixed, and must lie within its buffer. */
	while ((failure = open_processors(buffers, online)) == -ENOMEM &&
	       buffers->size > SMALLEST_BUFFER_BYTES) {
		close_processors(buffers);
		buffers->size /= 2;
	}
	arrfree(online);
	return failure;
}

static int explain_failure(const struct perf_buffers *buffers, int code, struct error *error)
{
	const char *consequence = buffers->sources.consequence;
	char level[16] = "unknown";

	if (code == EMFILE)
		return error_set(error, code, "%s, for lack of descriptors. Raise `ulimit -n`",
				 consequence);
	if (code == ENOMEM)
		return error_set(error, code,
				 "%s, since their buffers cannot be locked. Raise "
				 "`ulimit -l` or kernel.perf_event_mlock_kb",
				 consequence);
	read_small_file("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level));
	level[strcspn(level, "\n")] = '\0';
	return error_set(error, code,
			 "%s, since the kernel refuses perf events (%s). That "
			 "needs kernel.perf_event_paranoid at 2 or less (it is %s), and no seccomp "
			 "filter against perf_event_open",
			 consequence, strerror(code), level);
}

int perf_buffers_open(struct perf_buffers **result, struct event_loop *loop,
		      struct perf_sources sources, struct error *error)
{
	struct perf_buffers *buffers = *result = memory_zeroed(1, sizeof(*buffers));
	int failure;

	*buffers = (struct perf_buffers){ .loop = loop,
					  .sources = sources,
					  .anchor_fd = open_anchor(),
					  .total_fds = { -1, -1 },
					  .reads_lost = !sources.is_on_demand,
					  .samples_kernel = true };
	clock_offset_read(0, &buffers->clock_offset_ns);
	failure = MIN(buffers->anchor_fd, 0) ?: open_largest_buffers(buffers);
	if (!failure && sources.minor_faults &&
	    arrlen(buffers->processors) < get_nprocs_conf() * (1 + sources.samples))
		failure = open_totals(buffers);
	if (failure)
		return explain_failure(buffers, -failure, error);
	array_each(buffer, buffers->processors) {
		if (buffer->major_fd < 0)
			continue;
		if (ioctl(buffer->major_fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->watch.fd) ||
		    ioctl(buffer->major_fd, PERF_EVENT_IOC_ID, &buffer->major_id))
			return explain_failure(buffers, errno, error);
	}
	array_each(buffer, buffers->processors)
		event_loop_watch(loop, &buffer->watch);
	return 0;
}

/* An event hangs up once its thread, and all that have inherited it, have ended. */
static void close_spent_followers(struct perf_buffers *buffers)
{
	size_t kept = 0;

	if (poll(buffers->followers, arrlenu(buffers->followers), 0) > 0) {
		array_each(follower, buffers->followers) {
			if (follower->revents & POLLHUP)
				close(follower->fd);
			else
				buffers->followers[kept++] = *follower;
		}
		arrsetlen(buffers->followers, kept);
	}
	/* That poll has used up any wake-up. */
	buffers->is_urgent = true;
	buffers->live_followers = arrlenu(buffers->followers);
}

static int follow_thread(struct perf_buffers *buffers, int thread)
{
	array_each(buffer, buffers->processors) {
		struct perf_event_attr event = demanded_event(buffers, buffer);
		int fd;

		event.disabled = false;
		fd = (int)SYS(SYS_perf_event_open, &event, thread, buffer->processor, -1,
			      PERF_FLAG_FD_CLOEXEC);
		if (fd < 0)
			return fd;
		arrput(buffers->followers, ((struct pollfd){ .fd = fd }));
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->watch.fd))
			return -errno;
	}
	return 0;
}

int perf_buffers_follow(struct perf_buffers *buffers, const int *threads, size_t count,
			size_t fd_budget)
{
	const size_t needed = count * arrlenu(buffers->processors);
	size_t held = arrlenu(buffers->followers);
	int followed = 0;

	if (held > 2 * buffers->live_followers || held + needed > fd_budget)
		close_spent_followers(buffers);
	held = arrlenu(buffers->followers);
	if (held + needed > fd_budget)
		return -EMFILE;
	for (size_t index = 0; index < count; index++) {
		const int result = follow_thread(buffers, threads[index]);

		if (result && result != -ESRCH) {
			while (arrlenu(buffers->followers) > held)
				close(arrpop(buffers->followers).fd);
			return result;
		}
		followed += !result;
	}
	return followed;
}

void perf_buffers_free(struct perf_buffers *buffers)
{
	if (!buffers)
		return;
	array_each(follower, buffers->followers)
		close(follower->fd);
	arrfree(buffers->followers);
	close_processors(buffers);
	sys_close(buffers->anchor_fd);
	sys_close(buffers->total_fds[0]);
	sys_close(buffers->total_fds[1]);
	array_each(item, buffers->pending)
		perf_item_free(item);
	arrfree(buffers->pending);
	free(buffers);
}

static void take_record(struct perf_buffers *buffers, const struct buffer *buffer,
			const struct perf_event_header *header)
{
	const struct sample_format format = { buffer->has_samples, buffer->major_id,
					      buffers->sources.registers };
	struct perf_item item;

	if (!perf_item_decode(header, format, &item)) {
		if (header->type == PERF_RECORD_LOST)
			*(buffer->has_samples ? &buffers->reported_lost_samples
					      : &buffers->reported_lost) +=
				((const uint64_t *)(header + 1))[1];
		return;
	}
	item.time_ns += (uint64_t)buffers->clock_offset_ns;
	item.position = buffers->item_count++;
	arrput(buffers->pending, item);
}

/* The kernel tells of a loss only with the next sample on that processor, and none may come. */
static void add_loss(struct perf_buffers *buffers)
{
	struct perf_item loss = arrlast(buffers->pending);

	loss.kind = ITEM_SAMPLES_LOST;
	loss.position = buffers->item_count++;
	loss.loss_ns = MAX(monotonic_ns(), loss.time_ns + 1) - loss.time_ns;
	loss.stack = NULL;
	arrput(buffers->pending, loss);
}

static void empty_buffer(struct perf_buffers *buffers, const struct buffer *buffer)
{
	static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
	const char *data = (const char *)buffer->control + page_size();
	/* Acquire pairs with the kernel's barrier before it moves the head: the records are whole.
	 */
	const uint64_t head = __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = buffer->control->data_tail;
	const bool has_filled = buffer->has_samples && head - tail + LARGEST_SAMPLE > buffer->size;

	/* The kernel would tell of a loss only with the next record, and none may come. */
	if (buffers->sources.is_on_demand && head - tail + LARGEST_RECORD > buffer->size)
		buffers->reported_lost++;
	while (tail < head) {
		const size_t start = tail & (buffer->size - 1), until_wrap = buffer->size - start;
		const struct perf_event_header *header = (const void *)(data + start);

		if (header->size > until_wrap) {
			memcpy(joined, header, until_wrap);
			memcpy((char *)joined + until_wrap, data, header->size - until_wrap);
			header = (const void *)joined;
		}
		take_record(buffers, buffer, header);
		tail += header->size;
	}
	/* Release: we have read these records before the kernel may write over them. */
	__atomic_store_n(&buffer->control->data_tail, tail, __ATOMIC_RELEASE);
	if (has_filled && buffers->pending)
		add_loss(buffers);
}

static int earliest_first(const void *left, const void *right)
{
	const struct perf_item *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->position, b->position);
}

bool perf_buffers_is_urgent(const struct perf_buffers *buffers)
{
	return buffers->is_urgent;
}

void perf_buffers_drain(struct perf_buffers *buffers,
			void (*handler)(void *context, const struct perf_item *item), void *context)
{
	/*
	 * Records from after this moment wait for the next call. One of them could follow from a
	 * record, such as its process's fork, that reached another buffer after we emptied that.
	 */
	const uint64_t horizon_ns = monotonic_ns();
	bool is_sorted = true;
	size_t done = 0;

	buffers->is_urgent = false;
	array_each(buffer, buffers->processors) {
		empty_buffer(buffers, buffer);
		event_loop_watch(buffers->loop, &buffer->watch);
	}
	for (size_t index = 1; index < arrlenu(buffers->pending); index++)
		is_sorted &= buffers->pending[index - 1].time_ns <= buffers->pending[index].time_ns;
	if (!is_sorted)
		array_sort(buffers->pending, earliest_first);
	for (; done < arrlenu(buffers->pending) && buffers->pending[done].time_ns <= horizon_ns;
	     done++) {
		handler(context, &buffers->pending[done]);
		perf_item_free(&buffers->pending[done]);
	}
	if (done)
		arrdeln(buffers->pending, 0, done);
}

bool perf_buffers_has_lost(const struct perf_buffers *buffers)
{
	return buffers->reported_lost;
}

struct reading {
	uint64_t faults, lost;
};

static struct reading read_events(int minor_fd, int major_fd)
{
	struct reading minor = { 0 }, major = { 0 };

	if (read(minor_fd, &minor, sizeof(minor)) < 0 || read(major_fd, &major, sizeof(major)) < 0)
		return (struct reading){ 0 };
	return (struct reading){ minor.faults + major.faults, minor.lost + major.lost };
}

/* The total is read first, so faults that happen meanwhile cannot pass for missed ones. */
static uint64_t count_missed(const struct perf_buffers *buffers)
{
	uint64_t missed = read_events(buffers->total_fds[0], buffers->total_fds[1]).faults;

	for (size_t index = 0; missed && index < arrlenu(buffers->processors); index++) {
		const struct buffer *buffer = &buffers->processors[index];
		const uint64_t seen = read_events(buffer->watch.fd, buffer->major_fd).faults;

		missed -= buffer->has_samples ? 0 : MIN(missed, seen);
	}
	return missed;
}

/* The kernel reports a loss only along with the next record that fits, and there may be none. */
uint64_t perf_buffers_lost(const struct perf_buffers *buffers)
{
	uint64_t lost = 0;

	array_each(buffer, buffers->processors)
		if (!buffer->has_samples)
			lost += read_events(buffer->watch.fd, buffer->major_fd).lost;
	return MAX(lost, buffers->reported_lost) + count_missed(buffers);
}

uint64_t perf_buffers_lost_samples(const struct perf_buffers *buffers)
{
	uint64_t lost = 0;

	array_each(buffer, buffers->processors) {
		struct reading reading = { 0 };

		if (buffer->has_samples && read(buffer->watch.fd, &reading, sizeof(reading)) > 0)
			lost += reading.lost;
	}
	return MAX(lost, buffers->reported_lost_samples);
}
