/* Parses a user's link command, as far as ordering depends on it, and adds options to it. */
#pragma once

#include "collector/link/scratch.h"

#include <stdbool.h>
#include <stddef.h>

/* How the command takes an option for the linker. */
enum dialect {
	DIALECT_DRIVER, /* cc, c++, clang and whatever else is not known */
	DIALECT_LINKER,
	DIALECT_RUSTC,
	DIALECT_GO,    /* it takes none */
	DIALECT_SHELL, /* as a driver, but its -c means something else */
};

struct link_line {
	char *const *words;   /* ends with NULL */
	char **unstripped;    /* an array: the same without the options that drop symbols */
	size_t program_index; /* in both: the words before it are wrappers' */
	enum dialect dialect;
	char *output;
	char *own_order;       /* its own ordering option, if any */
	char *placing_option;  /* one that outranks an order with some linkers, if any */
	bool is_other_tool;    /* such as ar; nothing else is then known */
	bool is_unknown;       /* it names no compiler or linker that onset knows */
	bool has_header;       /* it may only precompile that */
	bool does_not_link;    /* as with -c */
	bool is_partial;       /* -r */
	bool runs_only_once;   /* it reads standard input or a pipe, or writes to no file */
	bool needs_third_link; /* it strips or prints its map, so two links go without that */
	bool wants_map;	       /* it has -Map or --cref, which onset's own -Map overrides */
	bool has_script;
	bool places_text;	 /* it gives .text an address */
	bool lists_dependencies; /* the build will look for every file that the linker read */
};

/* Follows response files, and writes to the scratch folder those that it must change. */
int link_line_read(struct link_line *line, char *const *words, struct scratch *scratch,
		   struct error *error);
void link_line_free(struct link_line *line);

/*
 * The command with further options for the linker, which end with NULL. Returns an array that ends
 * with NULL, for line_list_free.
 */
char **link_line_extend(const struct link_line *line, bool keeps_symbols,
			const char *const *options);
