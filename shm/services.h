/* What the preloaded probe offers to libonset.a and `onset mark`, so that all use one ring. */
#pragma once

/* Programs carry libonset.a from any release, so members are only ever added at the end. */
struct probe_services {
	void (*mark)(const char *name);
};

#define PROBE_SERVICES_SYMBOL "onset_probe_services"
