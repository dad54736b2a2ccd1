/* What the files of this directory share: the files that a session wrote in one store. */
#pragma once

#include "review/changes/vcs/unsaved_work.h"

struct store_file {
    const struct touched_path *touched;
    const char *name;     /* within its store; "" if the store is this one file */
    const char *own_name; /* `name`, less the "worktrees/NAME/" of a linked work tree */
    bool holds_objects;
};

DEFINE_VEC(store_file_vec, struct store_file);

struct store_work {
    const struct git_store *store;
    char *dir; /* as a path of the project: ".git", ".git/modules/lib", "sub/.jj" */
    struct store_file_vec files;
    struct strvec objects; /* the ids of git's objects in `files`, sorted */
};

DEFINE_VEC(store_work_vec, struct store_work);

/* Returns the absolute path of the project's own store, for the caller to free; or NULL. */
char *store_work_project_dir(const struct store_work *work);

/* pending_refs.c */

struct pending_ref *pending_ref_new(const char *git_dir, const char *name, const char *id);
struct pending_ref *pending_contents_new(const char *git_dir, const char *name, const char *id);
/* Appends the refs that the project lacks, and returns whether it lacks a commit of theirs. */
bool pending_refs_add(const struct store_work *work, struct pending_ref_vec *pending);
/* Like pending_refs_add(), for those of `dangling` that the session made in this repository. */
bool pending_refs_add_dangling(const struct store_work *work,
                               const struct pending_ref_vec *dangling,
                               struct pending_ref_vec *pending);

/* unsaved_objects.c */

/* Fills `work->objects`, and marks the loose objects and the packs that they are in. */
void written_objects_read(struct store_work *work);
bool store_file_is_index(const struct store_file *file);
/*
 * Appends to `pending` each staged object of `lacking` that no file has any more. An index that was
 * more than refreshed is pending too, if no object tells of that. Returns the first of `lacking`
 * that is not staged, or NULL.
 */
const char *unsaved_index_check(const struct store_work *work, const struct strvec *lacking,
                                struct pending_ref_vec *pending);
