/* What every sandbox shows of the machine: programs, libraries and the settings that they need. */
#pragma once

#include "run/spec/spec.h"

void plan_system(struct plan *plan);
/* Only the least of that: programs, libraries and the time zone. */
void plan_programs(struct plan *plan);
/* Adds the view, which goes on top of all that was planned before, and the link /workspace. */
void plan_view(struct plan *plan);
