/* How a process finds its recording: two environment variables that every exec passes on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SESSION_VARIABLE "ONSET_SESSION"
#define PROBE_FILE_NAME "libonset-probe.so"

struct session {
	uint64_t name;	 /* of the socket and the pool; other users can see it */
	uint64_t secret; /* proves that a message comes from a recorded process */
	uint32_t collector_pid;
	uint32_t pool_fd; /* in the collector */
	uint32_t run;
	/* A seccomp filter may kill for one. An earlier libonset.a takes this for no session. */
	bool avoids_sockets;
};

enum {
	SESSION_ENTRY_SIZE = 96,
	SESSION_NAME_SIZE = 32,
};

/* Writes "ONSET_SESSION=...". */
void session_format(const struct session *session, char entry[SESSION_ENTRY_SIZE]);
/* False if the environment has no well-formed session. */
bool session_find(char *const *environment, struct session *session);
/* Writes "onset-NAME", and returns its length. */
size_t session_format_name(const struct session *session, char name[SESSION_NAME_SIZE]);

/* Writes the digits and a NUL, and returns the address of the NUL. */
char *format_number(char *text, uint64_t number, unsigned base);
/* Reads lower-case digits, and returns the address of the first other character. */
const char *parse_number(const char *text, uint64_t *number, unsigned base);
