/* The forms of `gym diff`. Each prints the selected changes, and logs its failures. */
#pragma once

#include "review/changes/review.h"

/* Prints a patch in git's format, which `git apply` takes. */
int diff_print_patch(const struct review *review);
/* Prints the number of lines that were added and removed, file by file. */
int diff_print_stat(const struct review *review);
/* Prints a letter, a tab and the name of each change, as `git diff --name-status` does. */
int diff_print_names(const struct review *review);
