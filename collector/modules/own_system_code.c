#include "collector/modules/own_system_code.h"

#include "shm/os/base_name.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

void own_system_code_visit(system_code_handler *handler, void *context)
{
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		const char *name = base_name(map->l_name);
		struct module_request request = {
			.mapped_at = (uint64_t)map->l_ld,
			.is_loader = *name && map->l_addr == _r_debug.r_ldbase,
			.is_libc = !strncmp(name, "libc.so.", strlen("libc.so.")),
		};
		char *path =
			request.is_loader || request.is_libc ? realpath(map->l_name, NULL) : NULL;

		module_request_set_name(&request, name);
		if (path)
			handler(context, path, &request);
		free(path);
	}
}
