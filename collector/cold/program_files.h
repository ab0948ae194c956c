/* The files that a command uses: its programs and scripts, their libraries, and its data. */
#pragma once

#include "shm/exec/unprobed.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum file_role {
	ROLE_LIBRARY,
	ROLE_SCRIPT,
	ROLE_SHELL,
	ROLE_PROGRAM,
	ROLE_DATA, /* or whatever else is not known to run */
	ROLE_COUNT,
};

struct program_file {
	char *path;  /* with its links resolved */
	char *alias; /* the base name that it was found by */
	enum file_role role;
	uint64_t size; /* of data, only as much as is used */
	bool was_data; /* until it was seen to run */
	/* Of a program, or of every program that is known to load a library. */
	enum unprobed_reason unprobed_reason;
	bool is_listed_in_part; /* the loader failed to find one of its libraries */
	bool is_searched; /* it has been read as a shell script, for the programs that it names */
};

struct program_files {
	struct program_file *list; /* an array */
	struct {
		char *key; /* an entry's own path */
		size_t value;
	} * places; /* in the list */
};

/*
 * Adds a file as a library, unless it is there already as code. Returns its entry, which moves
 * when the next one is added, or NULL if there is no such file.
 */
struct program_file *program_files_add(struct program_files *files, const char *path);
/* Adds it as data. NULL if it is there already, or if there is no such file. */
struct program_file *program_files_add_data(struct program_files *files, const char *path);
/* Adds a program with its interpreter, and with the libraries that the loader lists for it. */
void program_files_add_program(struct program_files *files, const char *path);
/* The same for a library that a program may open. */
void program_files_add_plugin(struct program_files *files, const char *path);
void program_files_free(struct program_files *files);

/* Whether it is machine code that runs with the probe. */
bool program_file_is_probed(const struct program_file *file);
/* Whether it is a static program, musl's C library, or Go. */
bool program_file_has_own_calls(const struct program_file *file);
/* Whether a recording with this array of --modules, or with NULL, asks for its armed copy. */
bool program_file_gets_armed(const struct program_file *file, const char **patterns);

/* By its note, which a few builds lack. */
bool file_is_go(const char *path);

/*
 * What runs in place of a script: its interpreter, the argument on its #! line if there is one, and
 * the script. NULL for any other file. Free the words with shell_words_free.
 */
char **script_command(const char *path);
