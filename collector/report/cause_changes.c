#include "collector/report/cause_changes.h"

#include "collector/report/explain.h"
#include "collector/report/table.h"
#include "collector/report/text.h"
#include "shm/os/base_name.h"

enum {
	/* The text leaves out changes below this part of the wall time. */
	SMALLEST_PART = 200
};

void cause_changes_json(yajl_gen json, const struct cause_changes *all)
{
	if (!all->is_recorded)
		return;
	json_begin_object(json, "wall_ns");
	json_number(json, "base", all->wall_ns[SIDE_BASE]);
	json_number(json, "change", all->wall_ns[SIDE_CHANGE]);
	json_end_object(json);
	json_begin_object(json, "has_samples");
	json_bool(json, "base", all->has_samples[SIDE_BASE]);
	json_bool(json, "change", all->has_samples[SIDE_CHANGE]);
	json_end_object(json);
	json_begin_array(json, "causes");
	array_each(change, all->changes) {
		json_begin_object(json, NULL);
		explain_put_cause_key(json, &change->key);
		json_number(json, "base_ns", change->ns[SIDE_BASE]);
		json_number(json, "change_ns", change->ns[SIDE_CHANGE]);
		json_number(json, "base_count", change->counts[SIDE_BASE]);
		json_number(json, "count", change->counts[SIDE_CHANGE]);
		if (all->knows_noise)
			json_bool(json, "within_noise", !change->is_beyond_noise);
		else
			json_null(json, "within_noise");
		json_end_object(json);
	}
	json_end_array(json);
}

char *name_of_cause(const struct cause_key *key)
{
	char *name = memory_format("%s", key->program ? base_name(key->program) : "a process");
	char *place = key->function ? text_demangle(key->function) : NULL;
	char *detail = explain_detail(key);

	if (key->script)
		text_append(&name, " in ", key->script);
	if (place || (key->module && key->module != key->program))
		text_append(&name, ": ", place ?: base_name(key->module));
	if (detail) {
		text_append(&name, " (", detail);
		text_append(&name, "", ")");
	}
	if (key->library && key->library != key->module && key->library != key->subject &&
	    key->library != key->program)
		text_append(&name, " for ", base_name(key->library));
	free(place);
	free(detail);
	return name;
}

static bool is_worth_a_row(const struct cause_changes *all, size_t index)
{
	return index < arrlenu(all->changes) &&
	       cause_change_size(&all->changes[index]) > all->wall_ns[SIDE_BASE] / SMALLEST_PART;
}

static char *describe_size(const struct cause_change *change)
{
	return memory_format("%c%s", change->ns[SIDE_CHANGE] < change->ns[SIDE_BASE] ? '-' : '+',
			     format_duration(cause_change_size(change)).text);
}

/* A change that is spread over many small causes shows only here. */
static void print_states(FILE *output, const struct cause_changes *all, size_t columns)
{
	char *text = NULL;

	for (enum time_state state = 0; state < STATE_COUNT; state++) {
		const struct cause_change change = { .ns = { all->by_state[SIDE_BASE][state],
							     all->by_state[SIDE_CHANGE][state] } };
		char *size = describe_size(&change);

		if (cause_change_size(&change) > all->wall_ns[SIDE_BASE] / SMALLEST_PART) {
			text_append(&text, ", ", time_state_name(state));
			text_append(&text, " ", size);
		}
		free(size);
	}
	if (text)
		text_print_wrapped(output, "", text, columns);
	free(text);
}

static void add_times(struct table *table, const struct cause_change *change)
{
	char *size = describe_size(change);

	table_add_cell(table, size);
	table_add_cell(table, format_duration(change->ns[SIDE_BASE]).text);
	free(size);
}

static void add_change(struct table *table, const struct cause_changes *all,
		       const struct cause_change *change)
{
	char *name = name_of_cause(&change->key), *phase = explain_phase_name(&change->key);

	add_times(table, change);
	table_add_cell(table, time_state_name(change->key.state));
	table_add_cell(table, phase);
	table_end_row(table, all->knows_noise && !change->is_beyond_noise ? "~ " : "  ", name);
	free(name);
	free(phase);
}

/* So that the rows add up to the change in the wall time. */
static void add_rest(struct table *table, const struct cause_changes *all, size_t shown)
{
	struct cause_change rest = { 0 };
	size_t count = 0;

	for (size_t index = shown; index < arrlenu(all->changes); index++) {
		for (int side = 0; side < SIDE_COUNT; side++)
			rest.ns[side] += all->changes[index].ns[side];
		count += cause_change_size(&all->changes[index]) > 0;
	}
	if (!count)
		return;
	add_times(table, &rest);
	table_add_cell(table, "");
	table_add_cell(table, "");
	table_end_row(table, "  ", format_amount(count, "smaller change", "smaller changes").text);
}

static void print_changes(FILE *output, const struct cause_changes *all, size_t rows,
			  size_t columns)
{
	static const struct column layout[] = {
		{ "change", .width = 11 },
		{ "from", 11, .spare_rank = 2 },
		{ "state", .width = 9 },
		{ "phase", 13, .spare_rank = 1 },
	};
	struct table table = { output, .line_width = columns };
	size_t shown = 0;

	table_add_columns(&table, layout, COUNT_OF(layout));
	table_add_heading(&table, "  ", "cause");
	while (shown < rows && is_worth_a_row(all, shown))
		add_change(&table, all, &all->changes[shown++]);
	add_rest(&table, all, shown);
	table_print(&table);
}

void cause_changes_text(FILE *output, const struct cause_changes *all, size_t rows, size_t columns)
{
	text_paragraph(output, columns, "", "The wall time went from %s to %s.",
		       format_duration(all->wall_ns[SIDE_BASE]).text,
		       format_duration(all->wall_ns[SIDE_CHANGE]).text);
	print_states(output, all, columns);
	if (all->has_samples[SIDE_BASE] != all->has_samples[SIDE_CHANGE])
		text_paragraph(
			output, columns, "",
			"Only the %s has CPU samples, so the same computing has other rows in "
			"each. Record both in the same way.",
			all->has_samples[SIDE_BASE] ? "base" : "change");
	if (all->is_cold[SIDE_BASE] != all->is_cold[SIDE_CHANGE])
		text_paragraph(output, columns, "", "Only the %s was recorded with --cold.",
			       all->is_cold[SIDE_BASE] ? "base" : "change");
	fputc('\n', output);
	if (is_worth_a_row(all, 0))
		print_changes(output, all, rows, columns);
	else
		text_paragraph(output, columns, "", "No cause changed by over %.1f%% of it.",
			       100.0 / SMALLEST_PART);
	fputc('\n', output);
	text_print_wrapped(
		output, "",
		all->knows_noise
			? "~ marks a change that is within the noise, at 95% for all rows "
			  "together."
			: "One run cannot tell a change from noise. Record both with -r 10.",
		columns);
}
