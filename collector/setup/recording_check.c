/* Records a program from end to end. That program is onset, the one that is sure to be there. */
#include "collector/analysis/summary.h"
#include "collector/setup/checks.h"
#include "formats/native/reader.h"

#include <errno.h>
#include <inttypes.h>

static const struct problem failure = {
	HEALTH_BROKEN, "first calls, and so `order` and `link`.",
	"mend what is broken above, if anything. Otherwise run outside the debugger or sandbox: "
	"onset needs /proc, Unix sockets, pidfds, and the right to run code from its cache."
};

static int read_trace(const char *path, struct trace_set *set, struct error *error)
{
	FILE *input = fopen(path, "re");
	struct read_report report = { 0 };
	int result;

	if (!input)
		return error_from_file(error, errno, path, "read");
	result = native_read(input, path, READ_CALL_COUNTS, set, &report, error);
	fclose(input);
	return result;
}

static struct finding judge(const struct trace_set *set)
{
	struct gap *gaps = summarise_gaps(set);
	const char *reason = gaps ? trace_text(set, gaps->reason) : NULL;
	uint64_t calls = 0, marks = 0;

	arrfree(gaps);
	array_each(image, set->images) {
		calls += image->calls.count;
		marks += arrlenu(image->marks);
	}
	if (calls && marks)
		return finding_works("traced %" PRIu64 " first calls and a mark of a program",
				     calls);
	return finding_of(&failure, "the trace of a program has no %s: %s",
			  calls ? "marks" : "first calls", reason ?: "it gives no reason");
}

struct finding check_recording(const struct examination *examination)
{
	static const struct problem untried = { HEALTH_MISSING,
						"this check, and `link`, which works there too.",
						"set TMPDIR to a folder that you can write to." };
	const char *onset = examination->own_path, *path;
	struct finding finding;
	struct scratch scratch;
	struct trace_set set;
	struct error error;

	if (scratch_open(&scratch, &error))
		return finding_of(&untried, "not tried: %s", error.message);
	path = scratch_path(&scratch, "onset");
	trace_set_init(&set);
	if (!examination_run(examination,
			     (const char *[]){ onset, "record", "-q", "--timeout", "60", "-o", path,
					       "--", onset, "mark", "doctor", NULL },
			     &error) ||
	    read_trace(path, &set, &error))
		finding = finding_of(&failure, "%s", error.message);
	else
		finding = judge(&set);
	trace_set_free(&set);
	scratch_close(&scratch);
	return finding;
}
