/* A second copy of all the chunks that a recording has written, until they are too many. */
#pragma once

#include "formats/native/append.h"

struct spare {
	uint8_t *head; /* an array of the first chunks */
	/* The rest are in a memfd, which takes them without a fault for each page. */
	int rest_fd;
	size_t rest_size;
	bool is_given_up;
};

struct spare spare_new(void);
void spare_free(struct spare *spare);
void spare_add(struct spare *spare, const void *chunks, size_t size);

/* As native_append. */
int spare_append_to(const struct spare *spare, struct native_appender *appender,
		    struct error *error);
