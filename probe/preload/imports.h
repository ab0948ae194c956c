/* Follows the imports of the interpreter that this program is, or is linked with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These do nothing in other programs. Call them just before main, when the C library runs. */
void python_follow_imports(void);
void node_follow_modules(char *const *arguments);

/* For a Python that came with dlopen: at that call if it names one, and else at the exit. */
void python_note_if_loading(const char *path);
void python_note_if_missed(void);

/* Returns the token for the end, which is never 0. */
uint32_t import_begin(const char *name, uint64_t time_ns);
void import_end(uint32_t token, bool has_failed);

/*
 * An interpreter's functions are listed as F(result, name, parameters). These make a structure of
 * pointers from such a list, and a test that fills in the one called `api`.
 */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member. */
#define API_MEMBER(result, name, parameters) result(*name) parameters;
#define API_FIND(result, name, parameters) (api.name = symbol_find_first(#name)) &&
