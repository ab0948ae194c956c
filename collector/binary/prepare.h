/* Turns a module into the prepared file that prepared.h describes. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/*
 * Reads `module_fd` and writes `output_fd`. `path` is where to look for a debug file, and `percent`
 * shows progress. A refused module is a success. Returns 0 or a negative errno.
 */
typedef int prepare_function(int module_fd, const char *path, int output_fd,
			     _Atomic uint32_t *percent);

__attribute__((visibility("default"))) prepare_function prepare_module;
/* For the C library and the loader: a copy that shows their system calls. */
__attribute__((visibility("default"))) prepare_function prepare_for_system_calls;
