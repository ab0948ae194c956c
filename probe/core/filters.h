/* Reads a seccomp filter that the program is about to install. */
#pragma once

#include <linux/filter.h>

/* What it leaves the probe, whatever the arguments of the probe's system calls. */
enum filter_effect {
	FILTER_SPARES_PROBE,	/* it allows them all, or fails only those that may fail */
	FILTER_FORBIDS_SOCKETS, /* the same, but for those that reach the collector's socket */
	FILTER_FORBIDS_PROBE,
};

/* The pointers may be bad ones. */
enum filter_effect filter_find_effect(const struct sock_fprog *filter);
