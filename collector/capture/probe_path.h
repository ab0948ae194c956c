/* Finds the probe library beside the running onset. */
#pragma once

#include "formats/error.h"

/* The result can stand in LD_PRELOAD. The caller frees it. */
int probe_path_find(char **path, struct error *error);
