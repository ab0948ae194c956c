#include "collector/modules/unarmed.h"

#include "collector/modules/copies.h"
#include "collector/prepared/cold_part.h"

int unarmed_mark(int fd, const char *path, struct program *program)
{
	struct prepared prepared = { 0 };
	/* A build that is only being ordered may never be recorded, so it gets no entry. */
	const int result = copy_load_or_prepare(fd, &prepared);

	(void)path;
	/* A refused module has no list. */
	if (result || !prepared.functions)
		return result;
	array_each(function, program->functions) {
		const int64_t found = prepared_find(&prepared, function->address);

		/* A cold part is never armed either, but it can be taken not to have run. */
		if (is_cold_part(program_name(program, function, 0)))
			function->is_invisible = function->needs_counted_stubs = false;
		else if (found < 0 || prepared.functions[found].address != function->address)
			function->is_invisible = true;
	}
	prepared_close(&prepared);
	return 0;
}
