#include "probe/preload/services.h"

#include "probe/core/recorder_services.h"
#include "probe/core/symbols.h"
#include "probe/preload/modules.h"

static void reset(void)
{
	compiled_reset();
	modules_reset();
}

static const struct probe_services services = RECORDER_SERVICES(reset);

/* Only a loader could bind these names, so the probe itself uses the other. */
EXPORTED extern const struct probe_services onset_probe_services __attribute__((alias("services")));
EXPORTED const size_t onset_probe_services_size = sizeof(services);

const struct probe_services *services_of_probe(void)
{
	return &services;
}
