#include "collector/cli/order_summary.h"

#include "collector/analysis/low_coverage.h"
#include "collector/cli/command.h"
#include "collector/cli/inputs.h"
#include "collector/order/order_file.h"
#include "collector/report/text.h"

enum {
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
		name = text_demangle(traced_symbol(set, &set->functions[*number]));
		tell("  not found: %s", name);
		free(name);
	}
}

void summarise_matches(const struct trace_set *set, const struct matched_program *matched,
		       const char *path, bool lists_all)
{
	const struct match_counts *counts = &matched->counts;
	const size_t found = counts->by_address + counts->by_name + counts->by_stem;

	tell("matched %s of %s in %s: %s by address, %s by name, %s with a changed suffix",
	     format_count(found).text,
	     format_amount(found + counts->missing + counts->nameless, "called function",
			   "called functions")
		     .text,
	     path, format_count(counts->by_address).text, format_count(counts->by_name).text,
	     format_count(counts->by_stem).text);
	list_missing(set, matched->missing, lists_all);
	if (counts->nameless)
		warn_user("%s recorded without a symbol, which only the same build can supply. "
			  "Record the unstripped binary, or install its debug file.",
			  format_amount(counts->nameless, "function was", "functions were").text);
	if (counts->missing > found)
		warn_user(
			"%s lacks most of the called functions. Check that the traces are of this "
			"program, or record it again.",
			path);
}

void summarise_order(const struct order *order, const char *path, size_t trace_count)
{
	tell("ordered %s of %s from %s", format_amount(order->called, "function", "functions").text,
	     path, format_amount(trace_count, "trace", "traces").text);
	if (order->invisible || order->untraced)
		tell("also placed %s that cannot be traced, and %s for other start-ups",
		     format_count(order->invisible).text, format_count(order->untraced).text);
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

	tell("predicted for the code of %s, on Linux %s:", whose,
	     costs->read_ahead.is_centred ? "before " FIRST_FORWARDS_RELEASE
					  : FIRST_FORWARDS_RELEASE " and later");
	tell_row("4 KiB pages:", costs->before.pages, costs->after.pages, costs->floor.pages);
	tell_row("minor faults, when it is in memory:", costs->before.blocks, costs->after.blocks,
		 costs->floor.blocks);
	tell_row(cold, costs->before.reads, costs->after.reads, costs->floor.reads);
	if (costs->read_ahead.is_assumed)
		tell("  that read-ahead is assumed, since the file system does not tell its own; "
		     "--read-ahead KIB gives another");
	free(cold);
}

bool summarise_payoff(uint64_t code_size, struct read_ahead read_ahead)
{
	const enum payoff payoff = predict_payoff(code_size, read_ahead);

	if (payoff == PAYOFF_WITH_LESS_READ_AHEAD)
		tell("one read-ahead of %s KiB holds all %s KiB of the code, so ordering is likely "
		     "to pay only on disks that read less ahead",
		     format_count(read_ahead.bytes >> 10).text,
		     format_count((code_size + 1023) >> 10).text);
	if (payoff == PAYOFF_UNLIKELY)
		tell("with only %s KiB of code, ordering is unlikely to pay: the kernel reads most "
		     "of it either way. Keep it only if `onset compare --cold` shows a gain.",
		     format_count((code_size + 1023) >> 10).text);
	return payoff != PAYOFF_UNLIKELY;
}

bool warn_of_shared_sections(const struct program *program, const struct order *order)
{
	const enum section_sharing sharing = order_section_sharing(order, program);

	if (sharing == SHARING_BY_MAP)
		warn_user("%s of the called functions share a section with others, so ordering "
			  "cannot work for them. " FUNCTION_SECTIONS_REMEDY,
			  format_count(order->sharing).text);
	if (sharing == SHARING_BY_PADDING)
		warn_user("by their padding, most functions share a section with others, so "
			  "ordering cannot work for them. " FUNCTION_SECTIONS_REMEDY);
	return sharing != SHARING_NONE;
}

void summarise_losses(const struct trace_set *set, const struct covered_module *poorly_covered)
{
	inputs_warn_of_coverage(poorly_covered,
				"the order and its predicted gain may miss most of start-up");
	if (trace_lost_events(set))
		warn_user("the traces lost %s, so the order may lack functions. See `onset show`.",
			  format_amount(trace_lost_events(set), "event", "events").text);
}

/* Returns whether the linker cannot order most of the called functions. */
static bool warn_of_large_code(const struct order *order)
{
	const struct short_text count =
		format_amount(order->large, "called function is", "called functions are");

	if (!order->large || order->atoms.linker == LINKER_BFD)
		return false;
	warn_user("%s of the large code model, and %s", count.text,
		  order->atoms.linker == LINKER_GOLD
			  ? GOLD_LARGE_CODE_REMEDY
			  : "lld orders those only with a script. Use `onset link`, or add -T FILE "
			    "with the line: " LLD_LARGE_CODE_SCRIPT);
	return order->atoms.linker == LINKER_GOLD && order->large * 2 >= order->called;
}

bool summarise_warnings(const struct trace_set *set, const bool *module_is_chosen,
			const struct matched_program *matched, const struct order *order)
{
	struct covered_module *poorly_covered = low_coverage_find(set, module_is_chosen);
	const bool is_too_large = warn_of_large_code(order);

	if (order->nameless)
		warn_user("%s no symbol, and cannot be ordered. Record the unstripped binary, "
			  "install its debug file, or name either with --against.",
			  format_amount(order->nameless, "called function has",
					"called functions have")
				  .text);
	if (order->fixed)
		warn_user("%s outside .text, and left out of the order. Take away the section "
			  "attribute, or if a linker script is the cause, pass --link-map.",
			  format_amount(order->fixed, "called function is", "called functions are")
				  .text);
	summarise_losses(set, poorly_covered);
	arrfree(poorly_covered);
	return warn_of_shared_sections(&matched->program, order) || is_too_large;
}
