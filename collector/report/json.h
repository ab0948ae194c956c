/* Streams JSON. Each value takes its key, which is NULL inside an array and at the top. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <yajl/yajl_gen.h>

yajl_gen json_open(FILE *output);
void json_close(yajl_gen json, FILE *output);

void json_begin_object(yajl_gen json, const char *key);
void json_end_object(yajl_gen json);
void json_begin_array(yajl_gen json, const char *key);
void json_end_array(yajl_gen json);

void json_bool(yajl_gen json, const char *key, bool value);
void json_number(yajl_gen json, const char *key, uint64_t value);
/* null unless `is_known` */
void json_optional_number(yajl_gen json, const char *key, bool is_known, uint64_t value);
void json_optional_signed(yajl_gen json, const char *key, bool is_known, int64_t value);
void json_null(yajl_gen json, const char *key);
/* null for NaN and the infinities */
void json_real(yajl_gen json, const char *key, double value);
/*
 * NULL gives null. Each byte that is not UTF-8 becomes U+FFFD, and then a member KEY_hex follows
 * with the exact bytes.
 */
void json_string(yajl_gen json, const char *key, const char *value);
void json_hex(yajl_gen json, const char *key, const char *value);

/* One string on its own, for a layout that is printed by hand. */
void json_print_string(FILE *output, const char *value);

bool is_utf8(const char *text);
