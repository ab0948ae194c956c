/* The functions that probe/node/onset-node.cjs gets from process._linkedBinding("onset"). */
#pragma once

#include <stdbool.h>

/* Call it before Node starts. False if this Node lacks something that the binding needs. */
bool node_binding_register(void);
