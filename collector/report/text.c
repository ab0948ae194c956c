#include "collector/report/text.h"

#include "formats/bytes.h"

#include <inttypes.h>
#include <libiberty/demangle.h>

#define ESCAPE_WIDTH 4
#define ELLIPSIS "..."

size_t utf8_length(const char *text)
{
	const uint8_t *bytes = (const uint8_t *)text;
	const size_t length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	/* These bounds on the second byte rule out overlong forms, surrogates and too high codes.
	 */
	const uint8_t lowest = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
	const uint8_t highest = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;

	if (length > 1 &&
	    (bytes[0] < 0xc2 || bytes[0] > 0xf4 || bytes[1] < lowest || bytes[1] > highest))
		return 0;
	for (size_t index = 2; index < length; index++)
		if ((bytes[index] & 0xc0) != 0x80)
			return 0;
	return length;
}

/* 0 for a byte that must be escaped. Terminals obey U+0080 to U+009F as well. */
static size_t printable_length(const char *text)
{
	const uint8_t *bytes = (const uint8_t *)text;

	if (bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0))
		return 0;
	return utf8_length(text);
}

/* Prints, or with a NULL `output` only measures. Returns the rest that did not fit. */
static const char *print_columns(FILE *output, const char *text, size_t columns)
{
	while (*text) {
		const size_t length = printable_length(text);
		const size_t width = length ? 1 : ESCAPE_WIDTH;

		if (width > columns)
			break;
		if (output && length)
			fwrite_unlocked(text, 1, length, output);
		else if (output)
			fprintf(output, "\\x%02x", (uint8_t)*text);
		columns -= width;
		text += length ?: 1;
	}
	return text;
}

void text_print(FILE *output, const char *text)
{
	print_columns(output, text, SIZE_MAX);
}

void text_print_within(FILE *output, const char *text, size_t columns)
{
	if (!*print_columns(NULL, text, columns)) {
		text_print(output, text);
		return;
	}
	print_columns(output, text, columns > strlen(ELLIPSIS) ? columns - strlen(ELLIPSIS) : 0);
	fputs(ELLIPSIS, output);
}

char *text_quote(const char *word)
{
	uint8_t *quoted = NULL;
	char *result;

	if (*word && !word[strcspn(word, " \t\n\"'\\$`|&;<>()*?[]{}#~!")])
		return memory_copy(word, strlen(word));
	arrput(quoted, '\'');
	for (; *word; word++)
		bytes_put(&quoted, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
	arrput(quoted, '\'');
	result = memory_copy(quoted, arrlenu(quoted));
	arrfree(quoted);
	return result;
}

char *text_demangle(const char *name)
{
	return cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI)
		       ?: memory_copy(name, strlen(name));
}

struct short_text format_count(uint64_t count)
{
	struct short_text result;
	char digits[24], *next = result.text;
	const int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int index = 0; index < length; index++) {
		if (index && (length - index) % 3 == 0)
			*next++ = ',';
		*next++ = digits[index];
	}
	*next = '\0';
	return result;
}

struct short_text format_amount(uint64_t count, const char *one, const char *many)
{
	struct short_text result = format_count(count);
	const size_t used = strlen(result.text);

	snprintf(result.text + used, sizeof(result.text) - used, " %s", count == 1 ? one : many);
	return result;
}

struct short_text format_duration(uint64_t nanoseconds)
{
	const double milliseconds = (double)nanoseconds / 1e6;
	struct short_text result;

	if (milliseconds < 1000)
		snprintf(result.text, sizeof(result.text), "%.2f ms", milliseconds);
	else
		snprintf(result.text, sizeof(result.text), "%.2f s", milliseconds / 1000);
	return result;
}

struct short_text format_signal(int signal)
{
	struct short_text result;

	if (sigabbrev_np(signal))
		snprintf(result.text, sizeof(result.text), "SIG%s", sigabbrev_np(signal));
	else
		snprintf(result.text, sizeof(result.text), "signal %d", signal);
	return result;
}
