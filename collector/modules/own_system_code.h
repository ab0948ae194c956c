/* onset's own C library and loader, which nearly every command has too. */
#pragma once

#include "shm/channel.h"

/* `request` is what a probe in this process would ask about the file. */
typedef void system_code_handler(void *context, const char *path,
				 const struct module_request *request);

void own_system_code_visit(system_code_handler *handler, void *context);
