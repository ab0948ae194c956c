#include "collector/analysis/go_areas.h"

bool area_is_go(const struct trace_set *set, const struct trace_area *area)
{
	array_each(section, area->sections) {
		const char *name = trace_text(set, section->name) ?: "";

		if (!strcmp(name, ".go.buildinfo") || !strcmp(name, ".gopclntab") ||
		    !strcmp(name, ".note.go.buildid"))
			return true;
	}
	return false;
}

bool path_is_go(const struct trace_set *set, const char *path)
{
	array_each(area, set->areas)
		if (path && !strcmp(trace_text(set, area->path) ?: "", path) &&
		    area_is_go(set, area))
			return true;
	return false;
}
