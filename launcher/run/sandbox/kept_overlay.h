/*
 * What is written to the overlays of the host's folders, such as package caches. It lies in an
 * upper layer of the run's own, which is filled from the session at the start and saved to it at
 * the end:
 *
 *   kept/overlays/NAME-HASH/    the written files; the name and the hash are the target's
 *
 * A layer that outlived the run could also delete and rename the host's files, and so move a login
 * from under its cover.
 */
#pragma once

#include "run/spec/spec.h"

/* Not if it is no overlay, or one of a temporary folder, or if the spec has no session. */
bool kept_overlay_is_wanted(const struct sandbox_spec *spec, const struct mount *mount);
/* `upper` is empty. Returns 1 if it has got any file, else 0. Logs its failures. */
int kept_overlay_fill(const struct sandbox_spec *spec, const struct mount *mount, int upper);
/* Once nothing writes to `upper`, and the command has left its join group. Logs its failures. */
int kept_overlay_save(const struct sandbox_spec *spec, const struct mount *mount, int upper);
