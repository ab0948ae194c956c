#include "collector/link/pipeline.h"

#include "collector/analysis/low_coverage.h"
#include "collector/launch/foreground.h"
#include "collector/link/machine.h"
#include "collector/order/closest_module.h"
#include "collector/order/order_file.h"
#include "formats/base/line_list.h"

#include <sys/wait.h>
#include <unistd.h>

/* Each step returns the ending that it has run into, or this, so that they chain with ?:. */
#define GO_ON LINK_ORDERED
_Static_assert(!GO_ON, "?: must go on to the next step");

struct pipeline {
	const struct link_request *request;
	struct link_result *result;
	struct scratch scratch;
	struct foreground runner;
	struct module_choice choice;
	char **order_options, **lasting_files; /* arrays */
	uint64_t earlier_output_ns; /* when a program at the output's path last changed, or 0 */
	bool has_plain_output;	    /* the last link left what the command alone would have */
};

static enum link_ending must(int failure)
{
	return failure ? LINK_OWN_FAILURE : GO_ON;
}

static enum link_ending run_as_given(struct pipeline *pipeline, bool holds_output)
{
	struct link_result *result = pipeline->result;
	struct error error;

	result->launch_result =
		foreground_run(&pipeline->runner, pipeline->request->words, holds_output, &error);
	pipeline->has_plain_output = true;
	if (result->launch_result) {
		result->error = error;
		return LINK_NOT_LAUNCHED;
	}
	result->status = pipeline->runner.status;
	return result->status ? LINK_COMMAND_FAILED : GO_ON;
}

static bool has_written_program(const struct pipeline *pipeline)
{
	const uint64_t changed_ns = machine_program_changed_ns(pipeline->result->line.output);

	return changed_ns && changed_ns != pipeline->earlier_output_ns;
}

/*
 * A command that is no link must run once, and without options that are meant for a linker. So
 * where the words leave a doubt, a plain run settles it.
 */
static enum link_ending check_that_it_links(struct pipeline *pipeline)
{
	const struct link_line *line = &pipeline->result->line;
	enum link_ending ending;

	if (line->is_other_tool)
		return LINK_NOT_A_LINK;
	if (line->dialect == DIALECT_GO)
		return LINK_GO;
	pipeline->earlier_output_ns = machine_program_changed_ns(line->output);
	if (!line->does_not_link && !line->is_unknown && !line->has_header)
		return GO_ON;
	ending = run_as_given(pipeline, !line->does_not_link);
	if (ending)
		return ending;
	/* The words alone cannot tell a compiler's -c from that of a wrapper that is not known. */
	if (has_written_program(pipeline))
		return line->does_not_link ? LINK_TAKEN_FOR_COMPILE : GO_ON;
	return line->is_unknown && !line->does_not_link ? LINK_NO_PROGRAM_SEEN : LINK_NOT_A_LINK;
}

static enum link_ending read_command(struct pipeline *pipeline)
{
	struct link_line *line = &pipeline->result->line;
	struct error *error = &pipeline->result->error;

	return must(scratch_open(&pipeline->scratch, error)
			    ?: link_line_read(line, pipeline->request->words, &pipeline->scratch,
					      error));
}

static enum link_ending check_words(const struct link_line *line)
{
	if (line->is_partial)
		return LINK_PARTIAL;
	if (line->runs_only_once)
		return LINK_RUNS_ONLY_ONCE;
	return line->own_order ? LINK_HAS_OWN_ORDER : GO_ON;
}

static enum link_ending read_traces(struct pipeline *pipeline)
{
	const struct link_request *request = pipeline->request;
	struct link_result *result = pipeline->result;

	return must(request->read_traces(request->context, &result->set, &result->error));
}

/* Returns whether it succeeded. What it prints is held until its output is known to stay. */
static bool try_link(struct pipeline *pipeline, bool keeps_symbols, const char *const *options)
{
	struct error unused; /* the command then runs as given, which reports it */
	char **words;
	int failure;

	if (foreground_is_stopped(&pipeline->runner))
		return false;
	words = link_line_extend(&pipeline->result->line, keeps_symbols, options);
	failure = foreground_run(&pipeline->runner, words, true, &unused);
	line_list_free(words);
	pipeline->has_plain_output = false;
	return !failure && !pipeline->runner.status;
}

static enum link_ending link_with_map(struct pipeline *pipeline)
{
	struct link_result *result = pipeline->result;
	const char *path = scratch_path(&pipeline->scratch, "map");
	char *option = memory_format("-Map=%s", path);
	const bool has_linked = try_link(pipeline, true, (const char *[]){ option, NULL });

	free(option);
	if (!has_linked)
		return LINK_MAP_REJECTED;
	pipeline->has_plain_output = !result->line.needs_third_link && !result->line.wants_map;
	if (access(path, F_OK))
		return LINK_MAP_NOT_WRITTEN;
	return link_map_read(path, &result->map, &result->error) ? LINK_MAP_WITHOUT_CODE : GO_ON;
}

static enum link_ending check_linker(enum linker linker, const struct link_line *line)
{
	if (linker == LINKER_MOLD)
		return LINK_MOLD;
	/* GNU ld takes an order only as an output section of its own, put before .text. */
	if (linker == LINKER_BFD && line->has_script)
		return LINK_BFD_WITH_SCRIPT;
	return linker == LINKER_BFD && line->places_text ? LINK_BFD_WITH_TEXT_ADDRESS : GO_ON;
}

static enum link_ending read_output(struct link_result *result, struct program *program)
{
	return machine_read_program(result->line.output, program, &result->error)
		       ? LINK_OUTPUT_UNREADABLE
		       : GO_ON;
}

static enum link_ending choose_module(struct pipeline *pipeline, const struct program *program)
{
	const char *pattern = pipeline->request->module_pattern;
	struct link_result *result = pipeline->result;

	if (pattern)
		return must(
			module_choose(&result->set, pattern, &pipeline->choice, &result->error));
	return must(closest_module_choose(&result->set, program, result->line.output,
					  &pipeline->choice, &result->error));
}

static enum link_ending match_output(struct pipeline *pipeline)
{
	struct link_result *result = pipeline->result;
	struct program program;
	enum link_ending ending;

	if (access(result->line.output, F_OK))
		return LINK_OUTPUT_MISSING;
	ending = read_output(result, &program);
	ending =
		ending ?: must(machine_find_unarmed(result->line.output, &program, &result->error));
	ending = ending ?: choose_module(pipeline, &program);
	if (!ending && pipeline->choice.example->coverage.flags & COVERAGE_IS_GO)
		ending = LINK_GO;
	if (!ending) {
		matched_program_from_binary(&result->plain, &result->set,
					    pipeline->choice.is_chosen, &program);
		result->poorly_covered =
			low_coverage_find(&result->set, pipeline->choice.is_chosen);
	}
	program_free(&program);
	return ending;
}

static enum link_ending verify(struct pipeline *pipeline, const struct program *linked)
{
	struct link_result *result = pipeline->result;

	result->verification =
		verify_link(&result->order, &result->plain, linked, result->line.has_script,
			    deployment_override(pipeline->request->deployment,
						machine_read_ahead(result->line.output)));
	return result->verification.finding <= FINDING_PARTLY_ORDERED ? GO_ON : LINK_NOT_VERIFIED;
}

static enum link_ending make_order(struct pipeline *pipeline)
{
	struct link_result *result = pipeline->result;

	if (!result->plain.program.has_symbol_table)
		return LINK_OUTPUT_WITHOUT_SYMBOLS;
	order_make(&result->order, &result->plain, arrlenu(result->plain.start_ups), &result->map,
		   result->map.linker, pipeline->request->deployment);
	if (result->order.atoms.map_is_foreign)
		return LINK_OUTPUT_NOT_THE_LINKERS;
	if (result->order.called)
		return GO_ON;
	if (!result->order.fixed && !result->order.nameless)
		return LINK_OUTPUT_WITHOUT_CALLED_FUNCTIONS;
	/* No function can move, so this link shows why as well as a second one would. */
	return verify(pipeline, &result->plain.program);
}

/*
 * Writes a file for the linker, and adds the option that names it. `suffix` is what the output's
 * name gets for it, if it must outlast the link.
 */
static enum link_ending add_file(struct pipeline *pipeline, const char *option, const char *suffix,
				 const uint8_t *text)
{
	struct link_result *result = pipeline->result;
	const char *path;

	if (result->line.lists_dependencies) {
		arrput(pipeline->lasting_files,
		       memory_format("%s.onset-%s", result->line.output, suffix));
		path = arrlast(pipeline->lasting_files);
	} else {
		path = scratch_path(&pipeline->scratch, suffix);
	}
	arrput(pipeline->order_options, memory_format("%s%s", option, path));
	return must(scratch_write(path, text, &result->error));
}

static enum link_ending write_order(struct pipeline *pipeline)
{
	const struct link_result *result = pipeline->result;
	const enum linker linker = result->map.linker;
	uint8_t *text = NULL;
	enum link_ending ending;

	order_file_write(&text, &result->order, &result->plain.program);
	ending = add_file(pipeline, order_file_option(linker), "order", text);
	if (linker == LINKER_LLD)
		arrput(pipeline->order_options, memory_format("--no-warn-symbol-ordering"));
	/* Beside a script of the user's, this could take code away from where that puts it. */
	if (linker == LINKER_LLD && result->order.large && !result->line.has_script) {
		array_clear(text);
		bytes_put(&text, LLD_LARGE_CODE_SCRIPT, strlen(LLD_LARGE_CODE_SCRIPT));
		ending = ending ?: add_file(pipeline, "--script=", "script", text);
	}
	arrput(pipeline->order_options, NULL);
	arrfree(text);
	return ending;
}

static enum link_ending link_with_order(struct pipeline *pipeline, bool keeps_symbols)
{
	if (try_link(pipeline, keeps_symbols, (const char *const *)pipeline->order_options))
		return GO_ON;
	foreground_release(&pipeline->runner, STDERR_FILENO, STDERR_FILENO);
	return LINK_ORDER_REJECTED;
}

static enum link_ending verify_output(struct pipeline *pipeline)
{
	struct program program;
	const enum link_ending ending =
		read_output(pipeline->result, &program) ?: verify(pipeline, &program);

	program_free(&program);
	return ending;
}

static enum link_ending apply_order(struct pipeline *pipeline)
{
	enum link_ending ending = write_order(pipeline);

	ending = ending ?: link_with_order(pipeline, true);
	ending = ending ?: verify_output(pipeline);
	/* Only a result with symbols can be verified, so a stripped one takes a third link. */
	if (!ending && pipeline->result->line.needs_third_link)
		ending = link_with_order(pipeline, false);
	if (ending)
		array_each(path, pipeline->lasting_files)
			unlink(*path);
	line_list_free(pipeline->lasting_files);
	line_list_free(pipeline->order_options);
	return ending;
}

static void pass_on_messages(struct pipeline *pipeline)
{
	foreground_release(&pipeline->runner, STDOUT_FILENO, STDERR_FILENO);
}

/*
 * For a signal. A build would take the output of an earlier step for the finished one, so it is
 * removed, but only once the map and the traces have shown that the linker wrote that file.
 */
static enum link_ending stop(struct pipeline *pipeline)
{
	struct link_result *result = pipeline->result;

	pass_on_messages(pipeline);
	if (result->order.called && !result->order.atoms.map_is_foreign)
		unlink(result->line.output);
	result->status =
		pipeline->runner.status ?: W_EXITCODE(0, pipeline->runner.relay.first_fatal);
	return LINK_COMMAND_FAILED;
}

/* Returns `ending`, unless the command itself then fails. */
static enum link_ending finish_unordered(struct pipeline *pipeline, enum link_ending ending)
{
	/* What is no link ends as it chooses to, also after a signal. */
	const bool is_over = pipeline->has_plain_output &&
			     (ending == LINK_NOT_A_LINK || ending == LINK_NO_PROGRAM_SEEN);

	if (!is_over && foreground_is_stopped(&pipeline->runner))
		return stop(pipeline);
	if (!pipeline->has_plain_output)
		ending = run_as_given(pipeline, false) ?: ending;
	pass_on_messages(pipeline);
	/* Neither a map nor a program, as when rustc makes a library. */
	if (ending == LINK_MAP_NOT_WRITTEN && !has_written_program(pipeline))
		return LINK_NOT_A_LINK;
	return ending;
}

void link_pipeline_run(const struct link_request *request, struct link_result *result)
{
	struct pipeline pipeline = { .request = request, .result = result };
	enum link_ending ending;

	*result = (struct link_result){ 0 };
	trace_set_init(&result->set);
	foreground_init(&pipeline.runner);
	ending = read_command(&pipeline);
	ending = ending ?: check_that_it_links(&pipeline);
	ending = ending ?: check_words(&result->line);
	ending = ending ?: read_traces(&pipeline);
	ending = ending ?: link_with_map(&pipeline);
	ending = ending ?: check_linker(result->map.linker, &result->line);
	ending = ending ?: match_output(&pipeline);
	ending = ending ?: make_order(&pipeline);
	ending = ending ?: apply_order(&pipeline);
	if (ending == LINK_ORDERED)
		pass_on_messages(&pipeline);
	else
		ending = finish_unordered(&pipeline, ending);
	result->ending = ending;
	free(pipeline.choice.is_chosen);
	scratch_close(&pipeline.scratch);
	foreground_close(&pipeline.runner);
}

void link_result_free(struct link_result *result)
{
	order_free(&result->order);
	matched_program_free(&result->plain);
	link_map_free(&result->map);
	arrfree(result->poorly_covered);
	trace_set_free(&result->set);
	link_line_free(&result->line);
}
