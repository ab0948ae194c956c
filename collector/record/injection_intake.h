/* Passes the probes' requests on to the injector, and answers them. */
#pragma once

#include "collector/injection/injector.h"
#include "collector/rings/listener.h"

void injection_intake_request(struct injector *injector, const struct peer *peer,
			      const struct injection_request *request, void *asker);
/* The injector's on_released. */
void injection_intake_released(void *asker);
