#include "collector/report/names.h"

#include "collector/analysis/module_match.h"
#include "collector/report/text.h"

#include <inttypes.h>

char *name_of_function(const struct trace_set *set, const struct trace_function *function)
{
	const char *name = trace_text(set, function->name);

	if (name)
		return memory_copy(name, strlen(name));
	return memory_format("%s+0x%" PRIx64,
			     base_name(trace_text(set, set->modules[function->module].path)),
			     function->address);
}

char *name_of_command(const struct trace_set *set, text_id arguments)
{
	uint8_t *line = NULL;
	char *result;

	for (const char *word = NULL; (word = trace_next_argument(set, arguments, word));) {
		char *quoted = text_quote(word);

		if (line)
			arrput(line, ' ');
		bytes_put(&line, quoted, strlen(quoted));
		free(quoted);
	}
	result = memory_copy(line, arrlenu(line));
	arrfree(line);
	return result;
}
