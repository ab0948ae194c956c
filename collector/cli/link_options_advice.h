/* What other link options would add to an order. */
#pragma once

#include "collector/link/pipeline.h"

void advise_link_options(const struct link_result *result);
