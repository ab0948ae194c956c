#include "shm/exec/session.h"

#include "shm/exec/environment.h"

#include <string.h>

#define NO_SOCKETS "-s"

enum {
	SESSION_FIELDS = 5
};

char *format_number(char *text, uint64_t number, unsigned base)
{
	size_t length = 1;

	for (uint64_t rest = number / base; rest; rest /= base)
		length++;
	text[length] = '\0';
	for (size_t index = length; index--; number /= base)
		text[index] = "0123456789abcdef"[number % base];
	return text + length;
}

const char *parse_number(const char *text, uint64_t *number, unsigned base)
{
	for (*number = 0;; text++) {
		unsigned digit = base;

		if (*text >= '0' && *text <= '9')
			digit = (unsigned)(*text - '0');
		else if (*text >= 'a' && *text <= 'f')
			digit = (unsigned)(*text - 'a') + 10;
		if (digit >= base)
			return text;
		*number = *number * base + digit;
	}
}

void session_format(const struct session *session, char entry[SESSION_ENTRY_SIZE])
{
	const uint64_t fields[SESSION_FIELDS] = { session->name, session->secret,
						  session->collector_pid, session->pool_fd,
						  session->run };
	char *end = stpcpy(entry, SESSION_VARIABLE);

	for (int field = 0; field < SESSION_FIELDS; field++) {
		*end++ = field ? '-' : '=';
		end = format_number(end, fields[field], 16);
	}
	stpcpy(end, session->avoids_sockets ? NO_SOCKETS : "");
}

bool session_find(char *const *environment, struct session *session)
{
	const char *text = environment_value(environment, SESSION_VARIABLE);
	uint64_t fields[SESSION_FIELDS];

	if (!text)
		return false;
	for (int field = 0; field < SESSION_FIELDS; field++) {
		text = parse_number(text, &fields[field], 16);
		if (field < SESSION_FIELDS - 1 && *text++ != '-')
			return false;
	}
	if (*text && strcmp(text, NO_SOCKETS) != 0)
		return false;
	*session = (struct session){ fields[0],		  fields[1],	       (uint32_t)fields[2],
				     (uint32_t)fields[3], (uint32_t)fields[4], *text };
	return true;
}

size_t session_format_name(const struct session *session, char name[SESSION_NAME_SIZE])
{
	return (size_t)(format_number(stpcpy(name, "onset-"), session->name, 16) - name);
}
