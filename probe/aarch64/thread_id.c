/* Where the C library keeps a thread's id. */
#include "probe/aarch64/a64.h"
#include "probe/core/symbols.h"
#include "probe/preload/arch.h"

/* glibc's struct pthread ends at the thread pointer, and its size changes with the release. */
static _Atomic uint32_t thread_id_depth;

/* It describes the struct to debuggers, and since 2.34 exports that. */
void a64_find_thread_ids(void)
{
	const uint32_t *size = symbol_find_first("_thread_db_sizeof_pthread");
	const struct {
		uint32_t bits, count, offset;
	} *field = symbol_find_first("_thread_db_pthread_tid");

	if (size && field)
		thread_id_depth = *size - field->offset;
}

uint32_t arch_thread_id(long number)
{
	const uint32_t depth = thread_id_depth;
	const char *thread = __builtin_thread_pointer();

	(void)number;
	return depth && thread ? *(const uint32_t *)(thread - depth) : 0;
}
