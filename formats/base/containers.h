/*
 * stb_ds's arrays (arr*) and maps (hm*), and allocation. Running out of memory is the one error
 * that is not returned: it goes to a handler that the command line installs.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* The handler must not return. Without one, the program aborts. */
void memory_on_exhaustion(void (*handler)(void));

/* For what a library has allocated. */
__attribute__((returns_nonnull)) void *memory_checked(void *memory);
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t size);
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
/* A copy with a NUL after it. */
__attribute__((returns_nonnull)) char *memory_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *memory_format(const char *format, ...);

#define STBDS_REALLOC(context, memory, size) memory_resize(memory, size)
#define STBDS_FREE(context, memory) free(memory)
#include <stb/stb_ds.h>

/* stb_ds's own evaluates the entry twice, and so whatever it allocates. */
#undef hmputs
#define hmputs(map, ...)                                                                           \
	({                                                                                         \
		__typeof__(*(map)) entry_ = __VA_ARGS__;                                           \
		stbds_hmputs(map, entry_);                                                         \
	})

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Loops over the elements of an array, by pointer. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `element` is a name that it declares. */
#define array_each(element, array)                                                                 \
	for (__typeof__(&*(array)) element = (array);                                              \
	     (element) && (element) < (array) + arrlen(array); (element)++)

/* NOLINTEND(bugprone-macro-parentheses) */

#define array_clear(array) ((array) ? (void)(stbds_header(array)->length = 0) : (void)0)

/* qsort must not be given NULL, which is what an empty array is. */
#define array_sort(array, compare)                                                                 \
	((array) ? qsort(array, arrlenu(array), sizeof(*(array)), compare) : (void)0)

/* For comparison functions: negative, zero or positive. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static inline int compare_uint64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
