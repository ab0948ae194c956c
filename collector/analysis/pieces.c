#include "collector/analysis/pieces.h"

#include "collector/analysis/delays.h"
#include "collector/analysis/image_events.h"
#include "collector/analysis/scripts.h"
#include "formats/base/search.h"

#include <sys/param.h>

static void end_by(struct piece *piece, uint64_t time_ns)
{
	if (time_ns > piece->start_ns)
		piece->end_ns = MIN(piece->end_ns, time_ns);
}

static enum time_phase phase_in_image(struct piece *piece, const struct trace_image *image)
{
	const struct image_details *details = image->details;
	const uint64_t *exec_ends = piece->step->thread->process->history.exec_ends;
	const size_t passed =
		partition_point(end, exec_ends, arrlenu(exec_ends), *end <= image->start_ns);

	if (image->origin == ORIGIN_EXEC && passed < arrlenu(exec_ends) &&
	    exec_ends[passed] <= image->end_ns && piece->start_ns < exec_ends[passed]) {
		end_by(piece, exec_ends[passed]);
		return TIME_PHASE_EXEC;
	}
	if (!details)
		return TIME_PHASE_MAIN;
	end_by(piece, details->loaded_ns);
	end_by(piece, details->main_ns);
	end_by(piece, details->unloading_ns);
	end_by(piece, details->exit_ns);
	if (details->flags & DETAILS_HAS_EXIT && piece->start_ns >= details->exit_ns)
		return TIME_PHASE_EXIT;
	switch (phase_of(image, piece->start_ns)) {
	case PHASE_LOADER:
		return TIME_PHASE_LOADER;
	case PHASE_CONSTRUCTORS:
		return TIME_PHASE_CONSTRUCTORS;
	case PHASE_DESTRUCTORS:
		return TIME_PHASE_DESTRUCTORS;
	default:
		return TIME_PHASE_MAIN;
	}
}

/* The kernel does not tell when an exec is over. Only the stop after it is a wait for no disk. */
static bool is_injection(const struct piece *piece, const struct trace_image *image)
{
	return image->details && image->details->flags & DETAILS_WAS_INJECTED &&
	       piece->start_ns < image->details->loaded_ns &&
	       (piece->kind == STEP_WAIT ||
		(piece->kind == STEP_RUNNING && piece->key.phase != TIME_PHASE_EXEC));
}

static void place_in_import(const struct piece_context *context, struct piece *piece)
{
	const struct import_stretch stretch =
		import_stretch_at(context->imports, piece->step->thread->id, piece->start_ns);

	end_by(piece, stretch.end_ns);
	piece->key.import = stretch.name;
	piece->key.outer_import = stretch.outer_name;
}

static void place_in_loading(const struct piece_context *context, struct piece *piece)
{
	const struct loading_stretch stretch =
		loading_stretch_at(&context->loading, piece->step->thread->id, piece->start_ns);
	const struct loading_stage *stage = stretch.stages;

	end_by(piece, stretch.end_ns);
	piece->loading = stretch;
	if (!stage || stage->work != STAGE_CONSTRUCTORS)
		return;
	piece->key.library = trace_text(context->set, stage->library);
	if (stage->has_function)
		piece->key.constructor =
			trace_text(context->set, frame_function(context->set, stage->function));
}

/* Whether the step is an estimate of a wait in that call, whose own bounds are exact. */
static bool is_estimate_of(const struct piece_context *context, const struct path_step *step,
			   const struct thread_call *call)
{
	return call && step->span && step->thread->process->history.is_polled &&
	       (!step->wait || trace_text(context->set, step->wait->facts.call) == call->name);
}

static void place_in_call(const struct piece_context *context, struct piece *piece)
{
	const struct path_step *step = piece->step;
	const struct thread_call *awaited =
		step->kind == STEP_RUNNING
			? NULL
			: thread_call_of_wait(step->thread, step->start_ns, step->end_ns);
	const struct thread_call *call = thread_call_from(step->thread, piece->start_ns);

	if (step->kind != STEP_RUNNING && !is_estimate_of(context, step, awaited)) {
		piece->call = awaited;
		return;
	}
	if (call) {
		piece->call = call->start_ns <= piece->start_ns ? call : NULL;
		end_by(piece, piece->call ? call->end_ns : call->start_ns);
	}
	/* One look may stand for a series of the same call. */
	if (awaited && !(piece->call && piece->call->name == awaited->name &&
			 piece->call->path == awaited->path))
		piece->kind = STEP_RUNNING;
}

void piece_place(struct piece_context *context, struct piece *piece)
{
	const struct trace_image **images = piece->step->thread->process->images;
	const size_t started = partition_point(image, images, arrlenu(images),
					       (*image)->start_ns <= piece->start_ns);
	const size_t marked = partition_point(mark, context->marks, arrlenu(context->marks),
					      mark->time_ns <= piece->start_ns);
	const struct trace_image *image = images[started - (started > 0)];

	if (image != context->image) {
		arrfree(context->own_waits);
		context->own_waits = image_own_waits(image);
		arrfree(context->imports);
		context->imports = import_stretches_of(context->set, image);
		loading_outline_free(&context->loading);
		context->loading = loading_outline_of(context->set, image);
		context->script = script_behind(context->set, piece->step->thread->process, image);
		context->image = image;
	}
	if (started < arrlenu(images))
		end_by(piece, images[started]->start_ns);
	if (marked < arrlenu(context->marks))
		end_by(piece, context->marks[marked].time_ns);
	place_in_import(context, piece);
	place_in_call(context, piece);
	piece->key.program = trace_text(context->set, image->exe);
	piece->key.phase = phase_in_image(piece, image);
	piece->is_injection = is_injection(piece, image);
	if (piece->key.phase != TIME_PHASE_EXEC)
		place_in_loading(context, piece);
	/* Any process's mark counts, since a script sets its marks through processes of their own.
	 */
	if (marked && piece->key.phase == TIME_PHASE_MAIN) {
		piece->key.phase = TIME_PHASE_AFTER_MARK;
		piece->key.mark = trace_text(context->set, context->marks[marked - 1].name);
	}
}

void piece_context_free(struct piece_context *context)
{
	arrfree(context->marks);
	arrfree(context->own_waits);
	arrfree(context->imports);
	loading_outline_free(&context->loading);
}
