/* The rest of the machine, for allow_outside_sandbox. */
#pragma once

#include "run/spec/spec.h"

/*
 * Shows it read-only, but HOME and the temporary folders take writes, which the host never sees.
 * /dev, /proc and /run stay the sandbox's own, and the best-known logins in HOME stay out. Comes
 * after plan_user(), and before plan_view() and plan_binds(). Warns of what it has no room for.
 */
void plan_outside(struct plan *plan);
