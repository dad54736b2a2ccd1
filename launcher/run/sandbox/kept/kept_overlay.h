/*
 * Keeps what is written to the overlays of the host's directories, such as package caches. Each run
 * has an upper layer of its own, which is filled from the session at the start and saved to it at
 * the end. A layer that outlived the run could also delete and rename the host's files, and so move
 * a login from under the mount that hides it.
 */
#pragma once

#include "run/spec/spec.h"

/* Whether the mount is an overlay, and not one of a temporary directory. */
bool kept_overlay_is_wanted(const struct mount *mount);
/* Fills the empty `upper`. Returns 1 if that has got any file, else 0. Logs its failures. */
int kept_overlay_fill(const struct sandbox_spec *spec, const struct mount *mount, int upper);
/*
 * Saves `upper`, once nothing writes to it. If the session `was_shared` with other commands, their
 * files stay. Logs its failures.
 */
int kept_overlay_save(const struct sandbox_spec *spec, const struct mount *mount, int upper,
                      bool was_shared);
