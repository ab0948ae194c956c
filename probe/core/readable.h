/* A program may give a system call a bad pointer, and count on EFAULT. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It makes a system call for each page. */
bool memory_is_readable(const void *start, size_t size);
