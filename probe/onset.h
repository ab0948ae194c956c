/*
 * onset's probes for C and C++. Build with `pkg-config --cflags --libs onset`.
 * Outside a recording every call does nothing.
 */
#ifndef ONSET_H
#define ONSET_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Records that the program has reached the point called `name`, which is copied.
 * Safe in any thread and in signal handlers. It leaves errno alone.
 */
void onset_mark(const char *name);

#ifdef __cplusplus
}
#endif

#endif
