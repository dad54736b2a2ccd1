/* Finds a project's git repository, and its config and hooks. A project need not have one. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>

struct repository {
    char *top;          /* of the work tree around the project; NULL if there is none */
    const char *prefix; /* the project's path beneath `top`, else "" */
    char *git_dir;      /* the one that linked work trees share, or NULL */
    char *excludes;     /* the user's file of ignore patterns, or NULL */
};

#define AUTO_REPOSITORY AUTO(repository_clear)

/* The top of the git work tree around `dir`, which is resolved already; NULL if there is none. */
char *work_tree_around(const char *dir);
/* The top of the work tree of a git directory, which must be the user's own; NULL if unknown. */
char *work_tree_of(const char *git_dir);

/* Fills `repository`, which starts as all zeros. `project` must outlive it. */
void repository_discover(const char *project, struct repository *repository);
void repository_clear(struct repository *repository);
/* Runs git in `dir`, and returns the one path that it prints, resolved; NULL if it prints none. */
char *repository_ask_path(const char *dir, const char *const *args);
/* Appends the config files of `dir` and all that they include, as absolute paths. */
void repository_list_config(const char *dir, struct strvec *paths);
/*
 * Appends what git runs or obeys in `dir`, a work tree or a directory outside any: the hooks
 * directory, its entries, the config files, all that they include, and each word of a hook's
 * command in them. The paths are absolute, but not resolved, and need not exist.
 */
void repository_list_config_and_hooks(const char *dir, struct strvec *paths);

/*
 * Finds the project that `dir` belongs to: the git work tree around it, or else `dir` itself, as
 * with `only_dir`. The result is absolute and free of symlinks. Starts no git, so that a run starts
 * quickly. Logs its failures.
 */
int project_find(const char *dir, bool only_dir, char **project);

/* Whether a git directory keeps refs, their logs or an unfinished operation under this name. */
bool git_is_state_dir(const char *name);

#define GITDIR_PREFIX "gitdir: "

/*
 * Reads one of git's one-line files that hold a path, such as the .git of a linked work tree.
 * Returns the path after `prefix`, or a symlink's target, as it is spelled; NULL if there is none.
 */
char *gitfile_read(const char *dir, const char *name, const char *prefix);
