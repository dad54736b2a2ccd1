/*
 * Dotfile managers and installers of skills fill an agent's directories with symlinks. This shows
 * what they lead to, read-only, but never the whole home.
 */
#pragma once

#include "run/spec/spec.h"

/* `skips` may pick names in `dir` to leave out. */
void show_link_targets(struct sandbox_spec *spec, const char *dir, bool (*skips)(const char *name));
