/* Puts a run's spec together, from the parts that each folder of the launcher provides. */
#pragma once

#include "run/agent/opencode/opencode.h"
#include "run/lifecycle/lifecycle.h"

/* If the run is opencode's, this also begins `opencode`. Logs its failures. */
int build_spec(const struct run *run, struct opencode_run *opencode, struct sandbox *sandbox);
