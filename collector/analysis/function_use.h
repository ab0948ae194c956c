/* How early, and in how many traces, each function was first called. */
#pragma once

#include "formats/model/trace.h"

#define NO_TIME UINT64_MAX

struct function_use {
	const struct trace_function *function;
	uint64_t traces;
	/* The least in any trace. */
	uint64_t position; /* among its first calls, from 1 */
	uint64_t time_ns;  /* since its exec, or NO_TIME in an LLVM profile */
	uint32_t thread;   /* of that soonest call, as in struct trace_call */
};

/* The set's images must be sorted. Returns an array, with the earliest first. */
struct function_use *functions_used(const struct trace_set *set);
