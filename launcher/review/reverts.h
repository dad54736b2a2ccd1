/*
 * The project stays live under the view, so a base can be an edit that the user made a minute ago.
 * `git checkout -- .` or `git clean` in the view throws that edit away like any other. So if the
 * host changed a file after the session began, deleting it is a conflict, and so is putting back
 * contents that the project's repository already knows.
 */
#pragma once

#include "review/review.h"

void reverts_flag(struct review *review);
