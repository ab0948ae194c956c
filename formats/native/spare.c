#include "formats/native/spare.h"

#include "formats/base/bytes.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MAX_HEAD = 32 << 10,
	MAX_SPARE = 4 << 20,
};

struct spare spare_new(void)
{
	return (struct spare){ .rest_fd = -1 };
}

void spare_free(struct spare *spare)
{
	arrfree(spare->head);
	if (spare->rest_fd >= 0)
		close(spare->rest_fd);
	*spare = (struct spare){ .rest_fd = -1, .is_given_up = true };
}

void spare_add(struct spare *spare, const void *chunks, size_t size)
{
	if (spare->is_given_up)
		return;
	if (spare->rest_fd < 0 && arrlenu(spare->head) + size <= MAX_HEAD) {
		bytes_put(&spare->head, chunks, size);
		return;
	}
	if (spare->rest_fd < 0)
		spare->rest_fd = memfd_create("onset-spare", MFD_CLOEXEC);
	spare->rest_size += size;
	if (arrlenu(spare->head) + spare->rest_size > MAX_SPARE ||
	    write_fully(spare->rest_fd, chunks, size))
		spare_free(spare);
}

int spare_append_to(const struct spare *spare, struct native_appender *appender,
		    struct error *error)
{
	int result = native_append(appender, spare->head, arrlenu(spare->head), error);
	void *rest;

	if (result || !spare->rest_size)
		return result;
	rest = mmap(NULL, spare->rest_size, PROT_READ, MAP_SHARED, spare->rest_fd, 0);
	if (rest == MAP_FAILED)
		return -ESTALE;
	result = native_append(appender, rest, spare->rest_size, error);
	munmap(rest, spare->rest_size);
	return result;
}
