/* The rest of the machine, for allow_outside_sandbox. */
#pragma once

#include "run/spec/spec.h"

/*
 * Shows it read-only, but HOME and the temporary folders take writes, which the host never sees.
 * /dev, /proc and /run stay the sandbox's own, and the best-known logins in HOME stay out. Comes
 * after spec_add_user(), and before spec_add_view() and spec_add_binds(). Warns of what it has no
 * room for.
 */
void spec_add_host_root(struct sandbox_spec *spec);
