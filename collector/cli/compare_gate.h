/* What `onset compare` says and does about the limits of --fail-if and --fail-if-slower. */
#pragma once

#include "collector/analysis/gate.h"
#include "formats/base/error.h"

/* Fails before the runs for a metric that this machine cannot measure. `limits` is an array. */
int compare_gate_check_machine(const struct gate_limit *limits, struct error *error);
/* Tells of each check in the array that did not clearly pass, and returns the exit status. */
int compare_gate_tell(const struct gate_check *checks);
