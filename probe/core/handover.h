/*
 * The probe's dealings with the collector. Programs close and reuse descriptors that they do not
 * know, so each connection is closed before the probe returns to the target.
 */
#pragma once

#include "shm/channel.h"
#include "shm/pool.h"

/* What one exec'd image and its forks know of their recording. */
struct handover {
	struct session session;
	struct pool_config config;
	struct pool_shared *shared;
	bool leaves_forks_out; /* the exec'd image has no ring, so they do not try for one */
	bool shares_pids;      /* the collector answered from our own pid namespace */
	bool is_under_valgrind;
};

/* Claims a ring and announces it. A ring that `ring` already names, a parent's, is replaced. */
bool handover_attach(struct handover *handover, struct hello *hello, struct ring_writer *ring);

/*
 * Pauses if the collector is far behind. With many more runnable processes than processors, its
 * share of time is too small to keep up, and the pool would fill with the rings of the dead.
 */
void handover_let_collector_catch_up(const struct handover *handover);

/* These two keep the count of lost processes true: in a fork's child, and before an exec. */
void handover_count_fork(const struct handover *handover);
void handover_before_exec(const struct handover *handover);

/* Returns a connection to the collector, or a negative errno. */
int handover_connect(const struct handover *handover);

/* Opens one of the collector's descriptors through /proc. Negative if that fails. */
int handover_open_collector_fd(const struct handover *handover, uint32_t fd, int flags);
/*
 * Opens the pool without the collector's help, and is negative unless /proc is the collector's.
 * If calls are recorded, the preloaded probe's handover_attach keeps it open for the first call of
 * this. So that probe must call handover_close_kept_pool before it returns to the target.
 */
int handover_reopen_pool(const struct handover *handover);
void handover_close_kept_pool(void);

/* Sends the module's open file, which means the same to the collector in any mount namespace. */
enum arm_status handover_ask_module(const struct handover *handover, int channel, const char *path,
				    const struct module_request *module);

/* False without a reply. */
bool handover_ask_to_follow(const struct handover *handover, struct follow_request follow,
			    struct reply *reply);
/* Whether the collector has said that it sees every descendant of this process. */
bool handover_is_followed(void);

/* Waits for a reply, but only while the collector shows that it is running. */
bool handover_receive(const struct handover *handover, int channel, struct reply *reply, int *fd);
