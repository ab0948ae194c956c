/* What the probe asks of the target: its C library and its loader. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The program's `environ`. */
char ***target_environment(void);

/* Only target.c changes these. They are read inline, since a first call has little stack. */
extern __attribute__((visibility("hidden"))) const char *_Atomic target_single_threaded_flag;
extern __attribute__((visibility("hidden"))) uint64_t target_main_stack_top;

/* Before the program runs. The arguments lie at the top of the main thread's stack. */
void target_start(char **arguments);
/* The same where the probe is injected. False if the path is too long to be kept. */
bool target_start_injected(char **arguments, const char *probe_path);
/* Before it makes a thread that the C library will not know of. */
void target_expect_thread(void);

/* True only if it is sure that the program has never had a second thread. */
static inline bool target_is_single_threaded(void)
{
	/* Sequentially consistent, which costs a load nothing extra on x86-64. */
	const char *flag = target_single_threaded_flag;

	return flag && *flag;
}

static inline bool target_is_on_main_stack(void)
{
	/* The kernel maps nothing else this close to it. */
	const uint64_t least_gap = UINT64_C(128) << 20;
	char here;

	return target_main_stack_top - (uint64_t)&here < least_gap;
}

/* The path that the probe was loaded from. */
const char *target_probe_path(void);

/*
 * Whether another library took the one place that runs before all other constructors. That does no
 * harm if it is libpthread, and the probe is starting from within its constructor.
 */
bool target_started_us_late(bool is_in_libpthread);
/* Whether the program is qemu-user, which its launcher may not have noticed. */
bool target_is_emulator(const char *exec_path);
/* Keeps AddressSanitizer from aborting because it is not the first library. */
void target_make_way_for_asan(void);
