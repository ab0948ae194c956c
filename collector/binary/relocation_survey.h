/* Measures the relative relocations of a module, which link options can shrink or remove. */
#pragma once

#include "collector/binary/elf_file.h"
#include "formats/model/program.h"

struct relative_relocations relocation_survey(const struct elf_file *file);
