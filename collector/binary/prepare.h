/* Turns a module into the prepared file that prepared.h describes. */
#pragma once

#include "collector/prepared/file_identity.h"

#include <stdatomic.h>
#include <stdint.h>

/*
 * Reads `module_fd` and writes `output_fd`. `path` is where to look for a debug file, `contents` is
 * of enum copy_content, and `percent` shows progress. A refused module is a success. Returns 0 or a
 * negative errno.
 */
typedef int prepare_function(int module_fd, const char *path, uint32_t contents, int output_fd,
			     _Atomic uint32_t *percent);

__attribute__((visibility("default"))) prepare_function prepare_module;
