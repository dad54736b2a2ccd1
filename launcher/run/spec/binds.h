/* What the user lets in with --bind-ro and --bind-rw, and what even those never show. */
#pragma once

#include "config/settings.h"
#include "run/spec/spec.h"

/*
 * Adds the binds, then keeps the real project, gym's state and `session_dir` out of all that the
 * spec shows, so it comes last. Logs its failures.
 */
int spec_add_binds(struct sandbox_spec *spec, const struct bind_vec *binds,
                   const char *session_dir);
/* Whether the absolute `path` of the sandbox lies in one of the binds. */
bool binds_provide(const struct bind_vec *binds, const char *path);
