#include "collector/cli/order_summary.h"

#include "collector/cli/command.h"
#include "collector/report/text.h"

enum {
	/* Read-ahead fetches this much in a few reads, in whatever order it is. */
	SMALL_CODE_BYTES = 2 << 20,
	MAX_LISTED = 10,
};

static void list_missing(const struct trace_set *set, uint32_t *missing, bool lists_all)
{
	array_each(number, missing) {
		char *name;

		if (!lists_all && number - missing == MAX_LISTED) {
			tell("  and %s more, which `onset order --against ELF --verbose` lists",
			     format_count(arrlenu(missing) - MAX_LISTED).text);
			break;
		}
		name = text_demangle(subject_symbol(set, &set->functions[*number]));
		tell("  not found: %s", name);
		free(name);
	}
}

void summarise_matches(const struct trace_set *set, const struct subject *subject, const char *path,
		       bool lists_all)
{
	const struct match_counts *counts = &subject->counts;
	const size_t matched = counts->by_address + counts->by_name + counts->by_stem;

	tell("matched %s of %s in %s: %s by address, %s by name, %s with a changed suffix",
	     format_count(matched).text,
	     format_amount(matched + counts->missing + counts->nameless, "called function",
			   "called functions")
		     .text,
	     path, format_count(counts->by_address).text, format_count(counts->by_name).text,
	     format_count(counts->by_stem).text);
	list_missing(set, subject->missing, lists_all);
	if (counts->nameless)
		warn_user("%s recorded without a symbol, which only the same build can supply. "
			  "Record the unstripped binary, or install its debug file.",
			  format_amount(counts->nameless, "function was", "functions were").text);
	if (counts->missing > matched)
		warn_user(
			"%s lacks most of the called functions. Check that the traces are of this "
			"program, or record it again.",
			path);
}

void summarise_order(const struct order *order, const char *path, size_t trace_count)
{
	tell("ordered %s of %s from %s", format_amount(order->called, "function", "functions").text,
	     path, format_amount(trace_count, "trace", "traces").text);
	if (order->invisible || order->likely)
		tell("also placed %s that cannot be traced, and %s likely in other start-ups",
		     format_count(order->invisible).text,
		     format_amount(order->likely, "that is", "that are").text);
}

static struct short_text format_mean(double mean)
{
	return format_count((uint64_t)(mean * 2 + 1) / 2);
}

static void tell_row(const char *label, double before, double after, double floor)
{
	tell("  %-42s %s before, %s after (floor %s)", label, format_mean(before).text,
	     format_mean(after).text, format_mean(floor).text);
}

void summarise_costs(const struct cost_comparison *costs, const char *whose)
{
	char *cold = memory_format("major faults, at %s KiB of read-ahead:",
				   format_count(costs->read_ahead.bytes >> 10).text);

	tell("predicted for the code of %s:", whose);
	tell_row("4 KiB pages:", costs->before.pages, costs->after.pages, costs->floor.pages);
	tell_row("minor faults, when it is in memory:", costs->before.blocks, costs->after.blocks,
		 costs->floor.blocks);
	tell_row(cold, costs->before.reads, costs->after.reads, costs->floor.reads);
	free(cold);
}

bool summarise_worth(uint64_t code_size, struct read_ahead read_ahead)
{
	const bool is_small = code_size && code_size < SMALL_CODE_BYTES;

	if (!is_small && code_size && code_size <= read_ahead.bytes)
		tell("one read-ahead of %s KiB holds all %s KiB of the code, so ordering is likely "
		     "to pay only on disks that read less ahead",
		     format_count(read_ahead.bytes >> 10).text,
		     format_count((code_size + 1023) >> 10).text);
	if (is_small)
		tell("with only %s KiB of code, ordering is unlikely to pay: the kernel reads most "
		     "of it either way. Keep it only if `onset compare --cold` shows a gain.",
		     format_count((code_size + 1023) >> 10).text);
	return !is_small;
}

static bool warn_of_shared_sections(const struct program *program, const struct order *order,
				    bool has_map)
{
	if (has_map && !order->pieces.map_is_foreign) {
		if (!order_mostly_shares_sections(order))
			return false;
		warn_user("%s of the called functions share a section with others, so ordering "
			  "cannot work for them. " FUNCTION_SECTIONS_REMEDY,
			  format_count(order->sharing).text);
		return true;
	}
	if (program->joined_pairs <= program->separate_pairs)
		return false;
	warn_user("by their padding, most functions share a section with others, so ordering "
		  "cannot work for them. " FUNCTION_SECTIONS_REMEDY);
	return true;
}

bool summarise_obstacles(const struct trace_set *set, const struct subject *subject,
			 const struct order *order, bool has_map)
{
	if (order->nameless)
		warn_user("%s no symbol, and cannot be ordered. Record the unstripped binary, "
			  "install its debug file, or name either with --against.",
			  format_amount(order->nameless, "called function has",
					"called functions have")
				  .text);
	if (trace_lost_events(set))
		warn_user("the traces lost %s, so the order may lack functions. See `onset show`.",
			  format_amount(trace_lost_events(set), "event", "events").text);
	return warn_of_shared_sections(&subject->program, order, has_map);
}
