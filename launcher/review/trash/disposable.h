/* Dependency and build folders, which the trash does without since a command makes them again. */
#pragma once

#include "review/changes/review.h"

/*
 * Appends, sorted, those in which the session has changed nothing but what git ignores. `review`
 * need only be a glance: this sorts its changes into groups if that is called for.
 */
void disposable_list(struct review *review, struct strvec *folders);
