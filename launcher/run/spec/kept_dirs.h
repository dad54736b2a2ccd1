/*
 * The directories outside the project whose files live in the session: HOME, and the project's
 * parent, where `git worktree add ../NAME` writes. kept_session.h stores them.
 */
#pragma once

#include "run/spec/spec.h"

/*
 * The project's parent, for the caller to free; or NULL if that needs no keeping of its own: it is
 * part of HOME, a temporary folder itself, or cannot be written.
 */
char *kept_parent(const struct sandbox_spec *spec);
/* For the modes that have walls, once all else is planned. */
void spec_add_kept_dirs(struct sandbox_spec *spec);
