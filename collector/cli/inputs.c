#include "collector/cli/inputs.h"

#include "collector/cli/command.h"
#include "collector/report/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int input_open(const char *path, FILE **input, struct error *error)
{
	*input = !strcmp(path, "-") ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r")
				    : fopen(path, "re");
	return *input ? 0 : error_from_file(error, errno, path, "read");
}

static void warn_of_gaps(const char *path, const struct read_report *report)
{
	const struct short_text kept =
		format_amount(report->images, "process image", "process images");

	if (report->torn_bytes)
		warn_user("%s: the file is cut short. Its whole chunks give %s; the last %s cannot "
			  "be "
			  "used.",
			  path, kept.text, format_amount(report->torn_bytes, "byte", "bytes").text);
	else if (report->unfinished_streams)
		warn_user("%s: %s no end: the file is cut short, or onset was killed or is still "
			  "running. Its whole chunks give %s.",
			  path,
			  format_amount(report->unfinished_streams, "recording has",
					"recordings have")
				  .text,
			  kept.text);
}

static int read_one(const char *path, enum read_detail detail, struct trace_set *set,
		    struct error *error)
{
	struct read_report report;
	FILE *input;
	int result = input_open(path, &input, error);

	if (result)
		return result;
	result = native_read(input, path, detail, set, &report, error);
	fclose(input);
	if (!result)
		warn_of_gaps(path, &report);
	return result;
}

int inputs_read(char *const *paths, int count, enum read_detail detail, struct trace_set *set,
		struct error *error)
{
	int result = count ? 0 : read_one(DEFAULT_TRACE, detail, set, error);

	for (int index = 0; index < count && !result; index++)
		result = read_one(paths[index], detail, set, error);
	trace_sort_images(set);
	return result;
}
