/* The destination of an export: the project's real repository, a submodule, or a nested one. */
#pragma once

#include "review/export/git_plumbing.h"
#include "review/export/refs.h"

/* The refs that rewrite_commits.c keeps. Each is named by the id of the original commit. */
#define GYM_COPIES "refs/gym/copies/"
#define GYM_ORIGINALS "refs/gym/originals/"

struct dest_repo {
    struct git git;     /* runs in the top of the work tree */
    char *repo_path;    /* of that top in the project; "" if it is the project's, or above it */
    const char *prefix; /* the project's path beneath that top, else "" */
    char *git_dir;
    char *common_dir;
    char *head;            /* NULL if HEAD is unborn */
    struct ref_vec refs;   /* all but GYM_COPIES and GYM_ORIGINALS, sorted */
    struct ref_vec copies; /* from a commit's id to that of its copy, sorted */
    struct buf config;     /* "KEY\nVALUE\0" for each entry */
};

/* `project` must outlive `dest`. Logs its failures, such as that there is no repository. */
int dest_repo_open(const char *project, const char *repo_path, struct dest_repo *dest);
void dest_repo_clear(struct dest_repo *dest);

/* The value of a config key, or NULL. The key's section and name are in lower case. */
const char *dest_repo_config(const struct dest_repo *dest, const char *key);
bool dest_repo_config_is_on(const struct dest_repo *dest, const char *key, bool by_default);

/* git's name for a path of the project, for the caller to free; NULL outside the work tree. */
char *dest_repo_name_of(const struct dest_repo *dest, const char *path);
/* The project's path for one of git's names, for the caller to free; NULL outside the project. */
char *dest_repo_path_of(const struct dest_repo *dest, const char *name);

void dest_repo_exclude_refs(const struct dest_repo *dest, const char *except,
                            struct buf *revisions);
/* Where the branch is checked out or being rebased, for the caller to free; or NULL. */
char *dest_repo_find_checkout(const struct dest_repo *dest, const char *ref);
