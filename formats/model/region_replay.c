#include "formats/model/region_replay.h"

#include "formats/model/open_tokens.h"

/* Any open span may end next, so they are kept in linked lists. A link is an index into `spans`. */
enum {
	NO_SPAN = 0
};

enum list {
	OF_THREAD,
	OF_LABEL, /* the regions of one thread and label; no activity is in one */
	LIST_COUNT,
};

struct open_span {
	struct region_span span;
	uint64_t number;	  /* of its beginning */
	uint64_t delay_before_ns; /* its thread's, at its beginning */
	bool never_ends;
	size_t thread, namesakes; /* indexes into the two maps */
	struct {
		size_t earlier, later;
	} links[LIST_COUNT];
};

struct thread {
	uint32_t key; /* its id */
	uint32_t open_count;
	uint64_t last_ns;
	uint64_t delay_ns; /* so far */
	size_t latest;
	size_t *endless; /* an array of its open spans that never end, oldest first */
};

struct namesakes {
	uint64_t key; /* a thread and a label */
	size_t latest;
};

struct replay {
	span_handler *handler;
	void *context;
	const struct interval *delays;
	struct open_span *spans;     /* an array, whose first entry is no span */
	size_t *vacant;		     /* an array of the entries whose spans have ended */
	struct thread *threads;	     /* a map */
	struct namesakes *namesakes; /* a map */
	size_t last_thread;	     /* that began a span, which spares most lookups */
	struct open_tokens tokens;
	uint64_t beginnings;
	uint64_t *endless; /* a sorted array of the beginnings that have no end */
	size_t next_endless;
};

/*
 * The numbers of the beginnings that never end, as after a longjmp. This takes a pass of its own:
 * regions may overlap, so one that is still open when its outer region ends may yet end later.
 */
static uint64_t *find_endless(const struct event_block *blocks)
{
	uint64_t *numbers = NULL, number, count = 0;
	struct open_tokens tokens = { 0 };

	for (struct region_reader reader = regions_read(blocks, arrlenu(blocks));
	     regions_next(&reader);) {
		if (reader.event.is_end)
			open_tokens_take(&tokens, reader.event.token, &number);
		else
			open_tokens_add(&tokens, reader.event.token, count++);
	}
	while (open_tokens_take_any(&tokens, &number))
		arrput(numbers, number);
	open_tokens_free(&tokens);
	array_sort(numbers, compare_uint64);
	return numbers;
}

static void append(struct open_span *spans, size_t index, enum list list, size_t *latest)
{
	spans[index].links[list].earlier = *latest;
	spans[*latest].links[list].later = index;
	*latest = index;
}

static void take_out(struct open_span *spans, size_t index, enum list list, size_t *latest)
{
	const size_t earlier = spans[index].links[list].earlier;
	const size_t later = spans[index].links[list].later;

	spans[earlier].links[list].later = later;
	*(later ? &spans[later].links[list].earlier : latest) = earlier;
}

static size_t find_thread(struct replay *replay, uint32_t id)
{
	if (replay->threads && replay->threads[replay->last_thread].key == id)
		return replay->last_thread;
	if (hmgeti(replay->threads, id) < 0)
		hmputs(replay->threads, (struct thread){ .key = id });
	return replay->last_thread = (size_t)hmgeti(replay->threads, id);
}

static size_t find_namesakes(struct replay *replay, const struct region_event *event)
{
	const uint64_t key = (uint64_t)event->thread << 32 | event->label;
	const ptrdiff_t index = hmgeti(replay->namesakes, key);

	if (index >= 0)
		return (size_t)index;
	hmputs(replay->namesakes, (struct namesakes){ .key = key });
	return hmlenu(replay->namesakes) - 1;
}

static size_t find_vacancy(struct replay *replay)
{
	return arrlen(replay->vacant) ? arrpop(replay->vacant) : arraddnindex(replay->spans, 1);
}

static void advance(struct replay *replay, struct thread *thread, uint64_t time_ns)
{
	uint64_t delay_ns;

	if (time_ns <= thread->last_ns)
		return;
	delay_ns = intervals_within(replay->delays, thread->last_ns, time_ns);
	if (thread->latest)
		replay->spans[thread->latest].span.self_ns += time_ns - thread->last_ns - delay_ns;
	thread->delay_ns += delay_ns;
	thread->last_ns = time_ns;
}

static void begin(struct replay *replay, const struct region_event *event, uint64_t time_ns)
{
	const size_t index = find_vacancy(replay), own = find_thread(replay, event->thread);
	struct thread *thread = &replay->threads[own];
	const struct region_span *around = &replay->spans[thread->latest].span;
	struct open_span *open = &replay->spans[index];

	advance(replay, thread, time_ns);
	*open = (struct open_span){ .span = { .label = event->label,
					      .charged_to = NO_LABEL,
					      .thread = event->thread,
					      .depth = thread->open_count++,
					      .start_ns = thread->last_ns,
					      .is_activity = event->is_activity },
				    .number = replay->beginnings++,
				    .delay_before_ns = thread->delay_ns,
				    .thread = own };
	if (!event->is_activity) {
		open->namesakes = find_namesakes(replay, event);
		append(replay->spans, index, OF_LABEL, &replay->namesakes[open->namesakes].latest);
	} else if (thread->latest) {
		open->span.charged_to = around->is_activity ? around->charged_to : around->label;
	}
	append(replay->spans, index, OF_THREAD, &thread->latest);
	open->never_ends = replay->next_endless < arrlenu(replay->endless) &&
			   replay->endless[replay->next_endless] == open->number;
	replay->next_endless += open->never_ends;
	if (open->never_ends)
		arrput(thread->endless, index);
	else
		open_tokens_add(&replay->tokens, event->token, index);
}

static void close_span(struct replay *replay, struct thread *thread, size_t index)
{
	struct open_span *open = &replay->spans[index];
	/* A namesake that has ended first only overlapped it. */
	const size_t enclosing = open->links[OF_LABEL].earlier;

	open->span.end_ns = thread->last_ns;
	open->span.delay_ns = thread->delay_ns - open->delay_before_ns;
	open->span.was_left_open = open->never_ends;
	open->span.is_recursive = enclosing != NO_SPAN;
	open->span.is_counted_outside = enclosing && !replay->spans[enclosing].never_ends;
	replay->handler(replay->context, &open->span);
	if (!open->span.is_activity)
		take_out(replay->spans, index, OF_LABEL,
			 &replay->namesakes[open->namesakes].latest);
	take_out(replay->spans, index, OF_THREAD, &thread->latest);
	thread->open_count--;
	arrput(replay->vacant, index);
}

static void end(struct replay *replay, const struct region_event *event, uint64_t time_ns)
{
	struct open_span *open;
	struct thread *thread;
	uint64_t index;

	if (!open_tokens_take(&replay->tokens, event->token, &index))
		return;
	open = &replay->spans[index];
	thread = &replay->threads[open->thread];
	advance(replay, thread, time_ns);
	while (arrlen(thread->endless) &&
	       replay->spans[arrlast(thread->endless)].number > open->number)
		close_span(replay, thread, arrpop(thread->endless));
	open->span.counters = event->counters;
	if (event->has_label)
		open->span.charged_to = event->label;
	close_span(replay, thread, index);
}

void regions_replay(const struct trace_image *image, const struct interval *delays,
		    span_handler *handler, void *context)
{
	const struct image_details *details = image->details;
	const struct event_block *blocks = trace_blocks(details, &region_events);
	struct replay replay = { .handler = handler, .context = context, .delays = delays };

	if (!blocks)
		return;
	arrput(replay.spans, (struct open_span){ 0 });
	replay.endless = find_endless(blocks);
	for (struct region_reader reader = regions_read(blocks, arrlenu(blocks));
	     regions_next(&reader);)
		(reader.event.is_end ? end : begin)(&replay, &reader.event,
						    trace_time(details, reader.event.clock_ns));
	for (size_t index = 0; index < hmlenu(replay.threads); index++) {
		struct thread *thread = &replay.threads[index];

		advance(&replay, thread, image->end_ns);
		while (thread->latest)
			close_span(&replay, thread, thread->latest);
		arrfree(thread->endless);
	}
	arrfree(replay.spans);
	arrfree(replay.vacant);
	hmfree(replay.threads);
	hmfree(replay.namesakes);
	open_tokens_free(&replay.tokens);
	arrfree(replay.endless);
}
