/* Accepts the probes' connections, checks who they are from, and passes their requests on. */
#pragma once

#include "collector/os/event_loop.h"
#include "collector/os/process_facts.h"
#include "formats/base/error.h"
#include "shm/channel.h"

struct listener;

struct peer {
	int socket;
	int pid;
	bool is_other_user;
};

struct listener_setup {
	void *context;
	size_t max_connections; /* open at once: the others wait in the kernel's queue */
	/* Each takes over its descriptor, which may be -1. */
	void (*hello)(void *context, const struct peer *peer, const struct hello *hello, int pidfd);
	/* Must lead to one listener_reply for `asker`, now or later. */
	void (*module)(void *context, struct process_view *view,
		       const struct module_request *request, int fd, void *asker);
	/* The same. It is NULL unless the pool has POOL_INJECTS. */
	void (*injection)(void *context, const struct peer *peer,
			  const struct injection_request *request, void *asker);
	/* Returns whether no descendant of the peer can go unseen. It may be NULL. */
	bool (*follow)(void *context, const struct peer *peer,
		       const struct follow_request *request);
};

int listener_open(struct listener **listener, struct event_loop *loop,
		  const struct session *session, const struct listener_setup *setup,
		  struct error *error);
/* The loop must not be used afterwards. */
void listener_free(struct listener *listener);

/* Whether the kernel gives a pidfd for a connection's peer. */
bool listener_gets_pidfds(const struct listener *listener);

/*
 * Handles every message that was sent before the call, hellos in the order of their connections.
 * Returns false if some had to wait for a free descriptor.
 */
bool listener_serve(struct listener *listener);
void listener_reply(void *asker, const struct reply *reply, int fd);
