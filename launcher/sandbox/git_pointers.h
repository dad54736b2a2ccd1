/* git's one-line files that hold a path, such as the .git of a linked work tree. */
#pragma once

#include "layer/session.h"
#include "sandbox/plan.h"

#define GITDIR_PREFIX "gitdir: "

/* The path after `prefix`, or where a symlink leads, as it is spelled; NULL if there is none. */
char *git_pointer_read(const char *dir, const char *name, const char *prefix);
/*
 * In directory mode an absolute path leads to the real repository. This makes the ways there
 * relative, in the mounted views, which is right in process mode too. It warns of a nested work
 * tree for which that cannot be done. Logs its failures.
 */
int git_pointers_redirect(const struct plan *plan, const struct session *session);
