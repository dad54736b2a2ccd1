/* Finds entries in a tree of the host, from its listings alone. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>

/*
 * Appends the paths, relative to `top`, of the entries that are no directories and are `wanted`,
 * down to `depth` levels. It enters no symlink and no .git, and passes over what it cannot read.
 */
void find_files(const char *top, size_t depth, bool (*wanted)(const char *name, bool is_link),
                struct strvec *paths);
