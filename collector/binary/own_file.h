/* Modules that may find their own file through their mappings, which would lead to the copy. */
#pragma once

#include "collector/binary/elf_file.h"

/* The copy has another name and another end, so such a module is patched in place. */
bool may_look_for_its_file(const struct elf_file *file);
