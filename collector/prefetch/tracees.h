/* The threads and processes that the tracer follows, and what it does at each of their stops. */
#pragma once

#include "collector/prefetch/disk_files.h"

struct tracees {
	int worker; /* which starts the command; 0 once it has ended */
	struct disk_files files;
	bool has_userfaultfd;
	uint64_t own_filters; /* of seccomp */
	enum {
		BEFORE_FIRST_EXEC,
		LEARNING,
		AFTER_GOAL,
	} stage;
	struct traced_process *processes; /* a map */
	struct traced_thread *threads;	  /* a map */
	struct release *releases;	  /* an array */
};

/* Traces the worker, and through it all that it starts. Returns 0 or a negative errno. */
int tracees_seize(struct tracees *tracees, int worker, struct file_use *use);
/* Deals with one change of a thread, and returns whether there was any. */
bool tracees_serve(struct tracees *tracees);
/* Adds the mapped pages that have been touched so far to the run's use. */
void tracees_collect(const struct tracees *tracees);
void tracees_stop_learning(struct tracees *tracees);
/* Whether a process still has a descriptor that it opened for the tracer. */
bool tracees_have_lent_fds(const struct tracees *tracees);
void tracees_free(struct tracees *tracees);
