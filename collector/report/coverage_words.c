#include "collector/report/coverage_words.h"

#include "formats/base/containers.h"

#include <sys/param.h>

static struct short_text format_share(uint64_t part, uint64_t whole)
{
	const double percent = part ? 100 * (double)part / (double)whole : 0;
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%.1f%%",
		 part && part < whole ? MAX(0.1, MIN(percent, 99.9)) : percent);
	return text;
}

struct short_text format_coverage(const struct coverage *coverage)
{
	return coverage->code_bytes ? format_share(coverage->covered_bytes, coverage->code_bytes)
				    : (struct short_text){ "-" };
}

char *describe_low_coverage(uint64_t covered_bytes, uint64_t code_bytes)
{
	return memory_format("only %s of its code is traced (%s of %s)",
			     format_share(covered_bytes, code_bytes).text,
			     format_size(covered_bytes).text, format_size(code_bytes).text);
}

char *warning_of_low_coverage(const struct covered_module *module, const char *consequence)
{
	char *figures = describe_low_coverage(module->covered_bytes, module->code_bytes);
	char *warning = memory_format(
		"%s: %s, so %s. A function needs a symbol or an unwind entry, as from "
		"-fasynchronous-unwind-tables.",
		module->path, figures, consequence);

	free(figures);
	return warning;
}
