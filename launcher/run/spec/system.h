/* What every sandbox shows of the machine: programs, libraries and the settings that they need. */
#pragma once

#include "run/spec/spec.h"

void spec_add_system(struct sandbox_spec *spec);
/* Only the least of that: programs, libraries and the time zone. */
void spec_add_programs(struct sandbox_spec *spec);
/* Adds the view, which goes on top of all that was planned before, and the link /workspace. */
void spec_add_view(struct sandbox_spec *spec);
