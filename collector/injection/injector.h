/*
 * Puts the probe into static and musl programs. It traces a thread from just before its exec until
 * that is done, and so never a running program. A stop raises SIGCHLD, which must wake the loop.
 *
 * Meanwhile every wait of this process can see such a stop, as CLD_TRAPPED, and must leave it.
 */
#pragma once

#include "shm/channel.h"

struct tracee;

/* Apart from the first four members it starts as zeros. */
struct injector {
	const char *probe_path;
	/* Whether the program, which is open, would take a ring of its own. */
	bool (*attaches_itself)(void *context, int fd);
	void *context;
	void (*on_released)(void *asker);
	struct tracee *tracees; /* an array */
	uint64_t eager_until_ns;
	uint64_t needy_file; /* the answer_stamp of the latest that needed the probe */
	bool is_closed;
};

/* `action` is not INJECT_NOTHING. False if the kernel refuses. */
bool injector_seize(struct injector *injector, int pid, int thread, enum injection_action action);
/* Calls on_released once this thread is not traced, perhaps at once. */
void injector_release(struct injector *injector, int thread, void *asker);

/* Deals with the stops that have come. */
void injector_serve(struct injector *injector);
/* The same, for a moment after a seizure, in place of a sleep from which the exec would wake it. */
void injector_serve_eagerly(struct injector *injector);
/* The same, until this child, which has one thread, is no longer traced. */
void injector_await(struct injector *injector, int child);

/* Lets every thread go, and seizes no more. */
void injector_close(struct injector *injector);

/*
 * Whether a wait with `event`, which is WEXITED or WSTOPPED, has something to take that is not the
 * injector's. Without that it must not be tried: a stop may come at any moment, and would be lost.
 */
bool injector_leaves_news(int child, int event);
