/* What the parts of stores.h share. */
#pragma once

#include "lib/vec.h"
#include "overlay/changeset.h"

/* The files of stores: in the project, or where the project's .git file leads. */
struct git_store {
    const struct session *session;
    struct changeset *changeset;
    const char *prefix;          /* what makes a path of this session into one of the project */
    struct changeset *work_tree; /* the project's */
    const char *project;
};

struct store_file {
    const struct touched_path *touched;
    const char *name;     /* within its store; "" if the store is this one file */
    const char *own_name; /* the same, less the "worktrees/NAME/" of a linked work tree */
    bool holds_objects;
};

DEFINE_VEC(store_file_vec, struct store_file);

/* All that the session wrote in one store. */
struct store_work {
    const struct git_store *store;
    char *dir; /* as a path of the project: ".git", ".git/modules/lib", "sub/.jj" */
    struct store_file_vec files; /* struct store_file */
    struct strvec objects;       /* the ids of git's objects in those, sorted */
};

DEFINE_VEC(store_work_vec, struct store_work);

/* Whether the view has that file, with something in it. `dir` is a path of the project. */
bool git_store_has(const struct git_store *store, const char *dir, const char *name);
/* The host's repository, for the caller to free; NULL if the project has none there. */
char *store_work_host_dir(const struct store_work *work);
