/* Reading and writing trees by fast-import, which loads only the directories that it needs. */
#pragma once

#include "lib/vec.h"
#include "review/export/plumbing.h"

#include <sys/types.h>

/* What a tree has at a path. Mode 0: nothing. */
struct object {
    mode_t mode;
    char *id;
};

DEFINE_VEC(object_vec, struct object);

/* As fast-import reads it, for the caller to free. */
char *tree_quoted_name(const char *name);
/* Fills `objects[N]` with what the commit has at the Nth name. `commit` may be NULL. Logs. */
int tree_look_up(const struct git *git, const char *commit, const struct strvec *names,
                 struct object *objects);
