/* A real repository that gets branches: the project's, or a submodule or a nested one in it. */
#pragma once

#include "review/export/plumbing.h"
#include "review/export/refs.h"

#define GYM_COPIES "refs/gym/copies/"
#define GYM_ORIGINALS "refs/gym/originals/"

struct dest_repo {
    struct git git;   /* in the top of its work tree */
    char *repo_path;  /* of that top in the project; "" if it is the project's, or above it */
    const char *lead; /* the project's path beneath that top, else "" */
    char *git_dir;
    char *common_dir;
    char *format;          /* of its object ids */
    char *head;            /* NULL if it is unborn */
    struct ref_vec refs;   /* all but those above, sorted */
    struct ref_vec copies; /* refs, from a commit's id to that of its copy; sorted */
    struct strvec config;  /* "KEY\nVALUE" */
};

/* `project` must outlive the destination. Logs its failures, such as that there is no repository.
 */
int dest_repo_open(const char *project, const char *place, struct dest_repo *dest);
void dest_repo_clear(struct dest_repo *dest);

/* The value, or NULL. The key's section and name are in lower case. */
const char *dest_repo_config(const struct dest_repo *dest, const char *key);
bool dest_repo_config_is_on(const struct dest_repo *dest, const char *key, bool by_default);

/* A path of the project as git names it, and the reverse; NULL if it has no such name. */
char *dest_repo_name_of(const struct dest_repo *dest, const char *path);
char *dest_repo_path_of(const struct dest_repo *dest, const char *name);

/* Adds "^ID" for each ref but those whose names start with `except`, which may be NULL. */
void dest_repo_exclude_refs(const struct dest_repo *dest, const char *except,
                            struct buf *revisions);
/* Where the branch is checked out or being rebased, for the caller to free; or NULL. */
char *dest_repo_find_checkout(const struct dest_repo *dest, const char *ref);
