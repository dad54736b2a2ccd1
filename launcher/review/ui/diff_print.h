/* The forms of `gym diff`. Each prints the changes that are taken, and logs its failures. */
#pragma once

#include "review/changes/review.h"

/* A patch in git's format, which `git apply` takes. */
int diff_print_patch(const struct review *review);
/* Lines added and removed, file by file. */
int diff_print_stat(const struct review *review);
/* A letter, a tab and the name, as in `git diff --name-status`. */
int diff_print_names(const struct review *review);
