/* Dotfile managers and installers of skills fill opencode's folders with symlinks. */
#pragma once

#include "run/spec/spec.h"

/*
 * Shows, read-only, what the links in the host's `dir` and a few levels beneath it lead to, but
 * never the whole home. `skips` may be NULL, or picks names in `dir` itself to leave out.
 */
void spec_add_link_targets(struct sandbox_spec *spec, const char *dir,
                           bool (*skips)(const char *name));
