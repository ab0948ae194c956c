/* Which modules start processes and threads by themselves, where no wrapper of the probe's can be.
 */
#pragma once

#include "collector/binary/elf_file.h"

/* No loader runs before it, so nor does any of its code before the probe. */
bool is_static_program(const struct elf_file *file);

/* True for a static program, for musl's C library, and for Go. */
bool makes_own_calls(const struct elf_file *file);
