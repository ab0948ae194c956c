/* What the probe offers to libonset.a. */
#pragma once

#include "shm/services.h"

const struct probe_services *services_of_probe(void);
