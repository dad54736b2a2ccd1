/*
 * Restates each renamed directory as a directory that the session made, with each file renamed into
 * it. The view stays the same. Afterwards every directory's origin is at the directory's own path,
 * which is what lets review take paths one at a time. The exception is a renamed directory whose
 * origin cannot be read any more: it stays as it is, as the evidence of a conflict.
 */
#pragma once

#include "overlay/node.h"

int overlay_expand_redirects(struct overlay *overlay);
/* Whether the view shows something of the project under another name. */
bool overlay_has_moves(const struct overlay *overlay);
