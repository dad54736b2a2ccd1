/* What the parts of stores.h share. */
#pragma once

#include "lib/vec.h"
#include "overlay/changeset.h"
#include "review/changes/vcs/unsaved_work.h"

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

/* What a session has staged: in the project's repository or another, in any of their work trees. */

bool store_file_is_index(const struct store_file *file);
/*
 * Takes the objects that an index has out of `lacking`, and appends a struct pending_ref for each
 * that no file has any more. An index that was more than refreshed waits too, if nothing else
 * tells of that.
 */
void unsaved_index_check(const struct store_work *work, struct strvec *lacking,
                         struct pending_ref_vec *waiting);

/* The objects that a session has written to a git repository, known by their ids alone. */

/* Fills `work->objects`, and marks the loose objects and the packs that they are in. */
void written_objects_read(struct store_work *work);
/* Appends those that the project's repository lacks, in order. They stay `work`'s. */
void written_objects_list_lacking(const struct store_work *work, struct strvec *lacking);
/* Writes an id of `digits` digits, and a NUL. */
void object_id_format(const unsigned char *id, size_t digits, char *text);

/* Appends the refs that the project lacks, and returns whether it lacks a commit of theirs. */
bool pending_refs_add(const struct store_work *work, struct pending_ref_vec *waiting);
/* The same for those of `dangling` (dangling.h) that the session made in this repository. */
bool pending_refs_add_dangling(const struct store_work *work,
                               const struct pending_ref_vec *dangling,
                               struct pending_ref_vec *waiting);
