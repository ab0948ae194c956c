#include "collector/report/caveats.h"

#include "formats/base/containers.h"

void caveats_put_json(yajl_gen json, struct caveat *caveats)
{
	json_begin_array(json, "notes");
	array_each(caveat, caveats) {
		json_string(json, NULL, caveat->text);
		free(caveat->text);
	}
	json_end_array(json);
	json_begin_array(json, "notes_code");
	array_each(caveat, caveats)
		json_string(json, NULL, caveat->code);
	json_end_array(json);
	arrfree(caveats);
}
