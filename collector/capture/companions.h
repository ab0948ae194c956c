/* The libraries that come with onset: beside it in the build folder, or in ../lib/onset. */
#pragma once

#include "collector/binary/prepare.h"
#include "formats/error.h"

/* The path can stand in LD_PRELOAD. The caller frees it. */
int companion_find_probe(char **path, struct error *error);

/*
 * Loads the ELF analysis, or gives NULL. It is a library of its own because libelf, libdw and Zydis
 * would add a millisecond to every start of onset, and are needed only once for each binary.
 */
prepare_function *companion_load_preparer(void);
