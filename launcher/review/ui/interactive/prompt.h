/* The dialogue about one sheet, with the keys of `git add -p`. Answers are lines of standard input.
 */
#pragma once

#include "review/ui/interactive/file_hunks.h"

/* Returns false if the user has quit, or the input has ended. The answers so far stand. */
bool prompt_for_hunks(struct file_hunks *file, const char *project);
