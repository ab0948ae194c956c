/* Spells an order as its linker takes it. In all three forms, # starts a comment. */
#pragma once

#include "collector/order/order.h"

/* Appends to the array `text`. */
void order_file_write(uint8_t **text, const struct order *order, const struct program *program);

/* The linker's option that takes the file, ready for its path. */
const char *order_file_option(enum linker linker);
