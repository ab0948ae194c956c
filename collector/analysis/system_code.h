/* Tells the code that every program has from a program's own, by the name of its file. */
#pragma once

#include <stdbool.h>

bool path_is_loader(const char *path);
/* The loader, the vDSO, and the parts of the C library. */
bool path_is_system_code(const char *path);
