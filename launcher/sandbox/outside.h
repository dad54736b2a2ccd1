/* The rest of the machine, for allow_outside_sandbox. */
#pragma once

#include "sandbox/plan.h"

/* Shows it read-only. Comes after plan_user(), and before plan_view() and plan_binds(). */
void plan_outside(struct plan *plan);
