/*
 * Notices what gets its functions straight from the C library, and so past the other wrappers. The
 * loader searches by its caller's RUNPATH, so each of these must end in a sibling call.
 */
#include "probe/core/symbols.h"
#include "probe/preload/direct_execs.h"
#include "probe/preload/imports.h"
#include "probe/preload/loading.h"
#include "probe/preload/modules.h"
#include "probe/preload/target.h"

#include <dlfcn.h>
#include <string.h>

/* Before glibc 2.34 these two are in libdl, but a program without that can look up ours. */

EXPORTED void *dlopen(const char *path, int flags)
{
	if (flags & RTLD_DEEPBIND ||
	    (path && !strncmp(base_name(path), "libc.so", strlen("libc.so")))) {
		modules_expect_direct_binding();
		direct_execs_expect(false);
	}
	python_note_if_loading(path);
	loading_expect_dlopen(flags);
	return NEXT(dlopen) ? NEXT(dlopen)(path, flags) : NULL;
}

EXPORTED void *dlmopen(Lmid_t namespace, const char *path, int flags)
{
	/* A namespace has a C library of its own, whose threads the first does not know. */
	target_expect_thread();
	modules_expect_direct_binding();
	direct_execs_expect(true);
	loading_expect_dlopen(flags);
	return NEXT(dlmopen) ? NEXT(dlmopen)(namespace, path, flags) : NULL;
}
