#include "formats/line_list.h"

#include "formats/containers.h"

#include <errno.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void add_line(char ***lines, const char *line, size_t length)
{
	const char *end = line + length;

	/* On any line, since files get joined with cat. */
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	line += strspn(line, " \t");
	while (end > line && (end[-1] == '\n' || end[-1] == '\r'))
		end--;
	/* A backslash makes the blank after it part of the item. */
	while (end > line && (end[-1] == ' ' || end[-1] == '\t') && end[-2] != '\\')
		end--;
	if (end > line && *line != '#')
		arrput(*lines, memory_copy(line, (size_t)(end - line)));
}

int line_list_read(FILE *input, const char *path, char ***lines, struct error *error)
{
	char *line = NULL;
	size_t size = 0;
	ssize_t length;
	int result = 0;

	for (size_t number = 1; !result && (length = getline(&line, &size, input)) > 0; number++) {
		const char *carriage_return = strchr(line, '\r');

		if (strlen(line) != (size_t)length)
			result = error_set(
				error, EILSEQ,
				"%s:%zu: the line has a NUL byte, as UTF-16 text does. Save "
				"the file as UTF-8.",
				path, number);
		else if (carriage_return && carriage_return[strspn(carriage_return, "\r\n")])
			result = error_set(
				error, EILSEQ,
				"%s:%zu: there is a carriage return inside the line. Save the "
				"file with LF or CRLF line ends.",
				path, number);
		else
			add_line(lines, line, (size_t)length);
	}
	free(line);
	return !result && ferror(input) ? error_from_file(error, errno, path, "read") : result;
}

void line_list_free(char **lines)
{
	array_each(line, lines)
		free(*line);
	arrfree(lines);
}
