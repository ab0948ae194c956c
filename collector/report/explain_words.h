/* What the words of `explain`'s rows share with those of its advice and caveats. */
#pragma once

#include "collector/report/explain.h"

enum {
	/* A share of the wall time that deserves a note. */
	NOTABLE_PART = 10,
};

/* Its script or its program's base name. */
const char *topic_program_name(const struct topic *topic);
bool report_has_all_calls(const struct time_report *report);
/* As text_append, and frees `more`, which may be NULL. */
void append_freed(char **text, const char *separator, char *more);
