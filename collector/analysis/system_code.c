#include "collector/analysis/system_code.h"

#include "formats/base/containers.h"
#include "shm/os/base_name.h"

#include <string.h>

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

bool path_is_loader(const char *path)
{
	return starts_with(base_name(path), "ld-linux") || starts_with(base_name(path), "ld-2.");
}

bool path_is_system_code(const char *path)
{
	/* Before glibc 2.34 the files have its version in their names. musl is its own loader. */
	static const char *const names[] = { "libc.so",	      "libc-2.",  "libpthread.so",
					     "libpthread-2.", "libdl.so", "libdl-2.",
					     "ld-musl-",      "[vdso]" };

	for (size_t index = 0; index < COUNT_OF(names); index++)
		if (starts_with(base_name(path), names[index]))
			return true;
	return path_is_loader(path);
}
