/*
 * The messages between a probe and the collector, on a short-lived SOCK_SEQPACKET connection.
 * Events never travel this way. The connection tells the collector which process to watch, and
 * fetches armed copies.
 */
#pragma once

#include "shm/armed_copy.h"
#include "shm/events.h"
#include "shm/exec/session.h"

#include <sys/socket.h>
#include <sys/un.h>

enum request_kind {
	REQUEST_HELLO = 1, /* no reply; carries a pidfd under POOL_SEND_PIDFD */
	REQUEST_POOL,	   /* for a process that cannot open the pool through /proc */
	REQUEST_MODULE,	   /* carries the module's open file */
	REQUEST_FOLLOW,	   /* its reply has ARM_DONE if no descendant can go unseen */
	REQUEST_INJECTION, /* the reply's status is 0 if it is granted */
};

#define NO_SLOT UINT32_MAX

struct hello {
	struct event_start start;
	uint32_t slot;
	uint64_t owner;
	uint64_t time_ns;
	uint32_t unprobed_reason; /* why the slot is NO_SLOT */
	uint32_t more_follows;	  /* requests about modules; only earlier releases set it */
};

struct module_request {
	uint64_t mapped_at; /* any address that is mapped from the file */
	uint32_t ticket;    /* replies come in any order, and repeat this */
	uint16_t is_loader;
	uint16_t has_own_calls; /* see armed_copy.h */
	uint32_t is_libc;
	char name[128];	      /* the base name that it was loaded by, cut to fit */
	uint32_t is_compiled; /* its own probes ask, and need only its number */
};

enum injection_action {
	INJECT_AT_EXEC,	   /* the thread's next */
	INJECT_INTO_CHILD, /* that the thread spawns next */
	INJECT_NOTHING,	   /* takes either back; the thread may be another process's */
};

struct injection_request {
	uint32_t action;
	int32_t thread, pid; /* in the sender's own pid namespace */
};

enum follow_flag {
	FOLLOW_BEFORE_SPAWN = 1 << 0,  /* only the child needs it */
	FOLLOW_OTHER_NETWORK = 1 << 1, /* so the collector must listen on a file too */
};

/* Asks the collector to follow the sender and its descendants from outside. */
struct follow_request {
	uint32_t run;
	uint32_t flags;		  /* enum follow_flag */
	uint32_t unprobed_reason; /* of the program that it is about to start, if any */
	int32_t spawned;	  /* if not 0, the child to follow in its place */
};

struct request {
	uint64_t secret;
	uint32_t kind;
	union {
		struct hello hello;
		struct module_request module;
		struct follow_request follow;
		struct injection_request injection;
	};
};

/* It carries the armed copy's open file, if there is one; after REQUEST_POOL, the pool's. */
struct reply {
	uint32_t ticket;
	uint32_t status; /* enum arm_status */
	uint32_t module;
	uint32_t first_function; /* the number that EVENT_CALL gives to the first stub */
	uint32_t ignored;	 /* not selected, so there is nothing to report */
	uint32_t was_prepared;	 /* the reply had to wait for the copy to be made */
	struct armed_layout layout;
};

void module_request_set_name(struct module_request *request, const char *name);

socklen_t channel_address(const struct session *session, struct sockaddr_un *address);
/* The same for a file, which other network namespaces can reach. 0 beyond the last place. */
socklen_t channel_file_address(const struct session *session, unsigned place,
			       struct sockaddr_un *address);

/* Neither blocks or raises SIGPIPE. `fd` is -1 for none. They return 0 or a negative errno. */
int channel_send(int channel, const void *message, size_t size, int fd);
/* Gives -EPIPE at the end of the connection, and -EPROTO for a message of another size. */
int channel_receive(int channel, void *message, size_t size, int *fd);
