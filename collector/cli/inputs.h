/* Reads the files that a command was given, and warns of what they lack. */
#pragma once

#include "formats/native_reader.h"

/* "-" is standard input. Close the result with fclose. */
int input_open(const char *path, FILE **input, struct error *error);

/* With no paths it reads the default trace. The images end up sorted. */
int inputs_read(char *const *paths, int count, enum read_detail detail, struct trace_set *set,
		struct error *error);
