#include "collector/analysis/flames.h"

#include "collector/analysis/run_path.h"
#include "formats/base/search.h"
#include "formats/model/cpu.h"

/* Nodes are known by 1 + their index. Until the end, each has only its own time. */

struct builder {
	const struct trace_set *set;
	struct flames flames;
	struct run_path path; /* of the current run */
	struct {
		uint32_t key; /* a program's node in the flame of the path */
		int64_t value;
	} * unsampled; /* a map: its running time there, less what samples cover */
};

static uint32_t node_of(struct flame *flame, struct flame_key key)
{
	if (hmgeti(flame->nodes, key) < 0)
		hmputs(flame->nodes, (struct flame_node){ key, 0 });
	return 1 + (uint32_t)hmgeti(flame->nodes, key);
}

static uint32_t node_of_program(struct flame *flame, const struct trace_set *set,
				const struct trace_image *image)
{
	return node_of(flame,
		       (struct flame_key){ 0, FLAME_PROGRAM, .path = trace_text(set, image->exe) });
}

static uint32_t node_of_stack(struct flame *flame, const struct trace_set *set, uint32_t node,
			      struct trace_stack stack)
{
	for (uint32_t index = stack.depth; index--;) {
		const struct trace_frame frame = stack.frames[index];
		const struct flame_key key = { node, FLAME_FUNCTION,
					       trace_text(set, frame_function(set, frame)),
					       trace_text(set, set->areas[frame.area].path) };
		const struct flame_key *caller = &flame->nodes[node - 1].key;

		/* Nameless frames in a row tell no more than one. */
		if (key.name || caller->name || caller->kind != key.kind ||
		    caller->path != key.path)
			node = node_of(flame, key);
	}
	return node;
}

static void add_time(struct flame *flame, uint32_t node, uint64_t ns)
{
	flame->nodes[node - 1].ns = saturating_add(flame->nodes[node - 1].ns, ns);
}

static void add_unsampled(struct builder *builder, uint32_t program, uint64_t ns)
{
	const uint64_t sum = (uint64_t)hmget(builder->unsampled, program) + ns;

	hmput(builder->unsampled, program, (int64_t)sum);
}

static void add_step(struct builder *builder, const struct path_step *step)
{
	const struct trace_set *set = builder->set;
	struct flame *flame = &builder->flames.path;
	struct flame_key leaf = { node_of_program(flame, set, step_image(step)),
				  .kind = FLAME_STATE + step->kind };

	if (step->kind == STEP_RUNNING) {
		add_unsampled(builder, leaf.parent, step->end_ns - step->start_ns);
		return;
	}
	if (step->wait) {
		const char *subject = trace_text(set, step->wait->facts.subject);

		leaf.parent =
			node_of_stack(flame, set, leaf.parent,
				      wait_stack(&step->thread->process->history, step->wait));
		leaf.name = trace_text(set, step->wait->facts.call);
		/* A pipe's or a socket's number differs in each run. */
		leaf.path = subject && !strstr(subject, ":[") ? subject : NULL;
	}
	add_time(flame, node_of(flame, leaf), step->end_ns - step->start_ns);
}

static bool runs_on_path(const struct path_step *steps, uint32_t thread, uint64_t time_ns)
{
	const size_t passed = partition_point(step, steps, arrlenu(steps), step->end_ns < time_ns);

	return passed < arrlenu(steps) && steps[passed].thread->id == thread &&
	       steps[passed].kind == STEP_RUNNING;
}

static uint32_t add_sample(struct builder *builder, struct flame *flame,
			   const struct trace_image *image, const struct cpu_sample *sample)
{
	const uint32_t program = node_of_program(flame, builder->set, image);
	uint32_t node = node_of_stack(flame, builder->set, program, sample->stack);

	if (sample->is_in_kernel)
		node = node_of(flame,
			       (struct flame_key){ node, .kind = FLAME_STATE + STEP_TEARDOWN });
	add_time(flame, node, CPU_PERIOD_NS);
	return program;
}

/* A long run keeps one stack in so many, which stands for the thread's samples after it. */
static void add_samples(struct builder *builder, const struct trace_image *image)
{
	const struct event_block *blocks = trace_blocks(image->details, &cpu_events);
	struct kept_stack {
		uint32_t key, depth;
		struct trace_frame frames[STACK_MAX_FRAMES];
	} *latest = NULL; /* a map, by thread */

	cpu_each(reader, blocks, arrlenu(blocks)) {
		struct cpu_sample sample = reader.sample;
		struct kept_stack *kept;

		if (sample.loss_ns)
			continue;
		if (hmgeti(latest, sample.thread) < 0)
			hmputs(latest, (struct kept_stack){ .key = sample.thread });
		kept = hmgetp(latest, sample.thread);
		if (sample.stack.depth) {
			kept->depth = sample.stack.depth;
			memcpy(kept->frames, reader.frames, kept->depth * sizeof(*kept->frames));
		}
		sample.stack = (struct trace_stack){ kept->frames, kept->depth, 0 };
		add_sample(builder, &builder->flames.cpu, image, &sample);
		if (runs_on_path(builder->path.steps, sample.thread,
				 trace_time(image->details, sample.clock_ns)))
			add_unsampled(builder,
				      add_sample(builder, &builder->flames.path, image, &sample),
				      -CPU_PERIOD_NS);
	}
	hmfree(latest);
}

static void begin_run(struct builder *builder, uint32_t run)
{
	run_path_free(&builder->path);
	builder->path = run_path_find(builder->set, run);
	builder->flames.path.runs += builder->path.steps != NULL;
	builder->flames.cpu.runs += !!(builder->set->runs[run].flags & TRACE_CPU);
	array_each(step, builder->path.steps)
		add_step(builder, step);
}

static void pass_time_to_callers(struct flame *flame)
{
	for (size_t index = hmlenu(flame->nodes); index--;)
		if (flame->nodes[index].key.parent)
			add_time(flame, flame->nodes[index].key.parent, flame->nodes[index].ns);
}

struct flames flames_build(const struct trace_set *set)
{
	struct builder builder = { .set = set };
	struct flame *path = &builder.flames.path;

	array_each(image, set->images) {
		if (image == set->images || image->run != image[-1].run)
			begin_run(&builder, image->run);
		add_samples(&builder, image);
	}
	for (size_t index = 0; index < hmlenu(builder.unsampled); index++) {
		const struct flame_key leaf = { builder.unsampled[index].key,
						.kind = FLAME_STATE + STEP_RUNNING };

		if (builder.unsampled[index].value > 0)
			add_time(path, node_of(path, leaf),
				 (uint64_t)builder.unsampled[index].value);
	}
	pass_time_to_callers(path);
	pass_time_to_callers(&builder.flames.cpu);
	hmfree(builder.unsampled);
	run_path_free(&builder.path);
	return builder.flames;
}

void flames_free(struct flames *flames)
{
	hmfree(flames->path.nodes);
	hmfree(flames->cpu.nodes);
}
