/* The files that a command reads but does not run, as far as they are known, for --cold. */
#pragma once

#include "collector/cold/program_files.h"
#include "collector/prefetch/file_use.h"

/* Adds the files that a run has used, other than those that `files` has already. */
void data_files_add_used(struct program_files *files, const struct file_use *use);
/* The same for one that a run has opened, unless it was written since that time. */
void data_files_add_opened(struct program_files *files, const char *path, uint64_t since_ns);
/* The same for those that the words name, and for those in the list of a launcher among them. */
void data_files_add_named(struct program_files *files, char *const *words);
