/* A member of libonset.a of its own, so that only a module that can reset has the note. */
#include "probe/library/library.h"
#include "probe/onset.h"

#include <link.h>

__attribute__((section(RESET_NOTE_SECTION), used, aligned(4))) static const struct {
	ElfW(Nhdr) header;
	char name[8];
} note = { { .n_namesz = sizeof("onset"), .n_type = 2 }, "onset" };

__attribute__((visibility("default"))) void onset_reset(void)
{
	const struct probe_services *services = onset_library_services();

	if (services->reset)
		services->reset();
}
