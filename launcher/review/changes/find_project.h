/* Which project a directory belongs to. No git is started: a start must stay cheap. */
#pragma once

#include <stdbool.h>

/*
 * The git work tree around `dir`; or `dir` itself, if there is none or with `only_dir`. The result
 * is absolute and free of symlinks. Logs its failures.
 */
int project_find(const char *dir, bool only_dir, char **project);
