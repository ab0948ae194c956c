/*
 * onset's probes for C and C++. Build with `pkg-config --cflags --libs onset`.
 * Outside a recording every call does nothing.
 */
#ifndef ONSET_H
#define ONSET_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Records that the program has reached the point called `name`, which is copied.
 * Safe in any thread and in signal handlers. It leaves errno alone.
 */
void onset_mark(const char *name);

/*
 * Forgets this process's first calls so far, so that each function counts again at its next call.
 * That is exact for code built with -finstrument-functions. Elsewhere a function that has been
 * called cannot be seen again, and the trace says so. It is as safe as onset_mark.
 */
void onset_reset(void);

/*
 * Times the rest of the scope, if `enabled`. Regions of one name and group add up. They may nest
 * and recurse, on any thread. The strings are copied, and all but the name may be NULL. The
 * arguments are evaluated at most once, and outside a recording usually not at all.
 */
#define ONSET_REGION(name, description, group, group_description, enabled)                         \
	ONSET_QUIETLY_ ONSET_REGION_(ONSET_JOIN_(onset_span_, __COUNTER__), name, description,     \
				     group, group_description, enabled)

/* Times the rest of the scope as a part of the enclosing region, such as "hashing". */
#define ONSET_ACTIVITY(kind)                                                                       \
	ONSET_QUIETLY_ ONSET_SCOPE_(ONSET_JOIN_(onset_span_, __COUNTER__), 1,                      \
				    onset_activity_begin, kind)

/* A region or an activity that is not a scope. Its members are private. */
struct onset_span {
	uint64_t token;
	uint64_t measured;
	const void *thread;
	uint64_t values[9];
};

/* Spans may overlap, and end on another thread. Ending one twice, or a zeroed one, does nothing. */
void onset_region_begin(struct onset_span *span, const char *name, const char *description,
			const char *group, const char *group_description);
void onset_region_end(struct onset_span *span);

/* The end names the region to charge, by name and group. With NULL, it is the enclosing one. */
void onset_activity_begin(struct onset_span *span, const char *kind);
void onset_activity_end(struct onset_span *span, const char *name, const char *group);

/* The rest serves the macros. */

extern int onset_may_be_timing;

void onset_enter_scope_(struct onset_span *span, const char *name, const char *description,
			const char *group, const char *group_description, uint64_t *hash);

__attribute__((always_inline, no_instrument_function, unused)) static __inline__ void
onset_leave_scope_(struct onset_span *span)
{
	if (__builtin_expect(span->token != 0, 0))
		onset_region_end(span);
}

/* Under -pedantic, clang 22 warns of __COUNTER__. */
#if defined(__clang__) && __clang_major__ >= 22
#define ONSET_QUIETLY_                                                                             \
	_Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"")
#define ONSET_ALOUD_ _Pragma("clang diagnostic pop")
#else
#define ONSET_QUIETLY_
#define ONSET_ALOUD_
#endif

#define ONSET_JOIN_(left, right) ONSET_PASTE_(left, right)
#define ONSET_PASTE_(left, right) left##right

/* Of pointers, gcc and clang call only literals constant, even once a function is inlined. */
#define ONSET_LITERALS_(first, second, third)                                                      \
	(__builtin_constant_p(first) && __builtin_constant_p(second) && __builtin_constant_p(third))

/* Literal texts are hashed only once. */
#define ONSET_REGION_(span, name, description, group, group_description, enabled)                  \
	static uint64_t ONSET_JOIN_(span, _hash);                                                  \
	ONSET_SCOPE_(span, enabled, onset_enter_scope_, name, description, group,                  \
		     group_description,                                                            \
		     ONSET_LITERALS_(name, description, group) ? &ONSET_JOIN_(span, _hash) : 0)

/* Only declarations, so it may stand among others. The load is relaxed: it only saves a call. */
#define ONSET_SCOPE_(span, enabled, begin, ...)                                                    \
	struct onset_span span __attribute__((cleanup(onset_leave_scope_)));                       \
	ONSET_ALOUD_                                                                               \
	const int ONSET_JOIN_(span, _begun) __attribute__((unused)) =                              \
		((span).token = 0,                                                                 \
		 __builtin_expect(__atomic_load_n(&onset_may_be_timing, __ATOMIC_RELAXED), 0) &&   \
				 (enabled)                                                         \
			 ? (begin(&(span), __VA_ARGS__), 1)                                        \
			 : 0)

#ifdef __cplusplus
}
#endif

#endif
