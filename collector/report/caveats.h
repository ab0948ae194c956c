/* What limits the meaning of a report's figures. */
#pragma once

#include "collector/report/json.h"

struct caveat {
	const char *code;
	char *text;
};

/* Writes an array of them as `notes` and `notes_code`, and frees it. */
void caveats_put_json(yajl_gen json, struct caveat *caveats);
