/*
 * Commits and stashes that only the session holds. Its refs are read as plain, untrusted files, and
 * the project's repositories are asked whether they have what the refs point at. A commit that the
 * session made must also be on a ref there, or `git gc` would take it.
 */
#pragma once

#include "lib/vec.h"
#include "review/changes/store_work.h"

struct pending_ref {
    char *git_dir;    /* ".git", also if that is a file; or a submodule's or nested repository's */
    char *name;       /* "refs/heads/fix", "HEAD", "refs/stash"; or "logs/HEAD", "index:PATH" */
    char *id;         /* "" if there is none */
    bool is_contents; /* it is no commit, so gym branch cannot bring it */
    bool is_file;     /* nor an object: `name` is a file or a folder in the store, or "" for all */
    bool is_obeyed;   /* that file is a hook or config */
};

DEFINE_VEC(pending_ref_vec, struct pending_ref);

/* Opens that session; NULL if there is none. Logs its failures. */
int gitdir_session_open(const struct session *session, struct session **outer);
/* Appends the refs that the project lacks, and returns whether it lacks a commit of theirs. */
bool pending_refs_add(const struct store_work *work, struct pending_ref_vec *waiting);
/* The same for those of `dangling` (dangling.h) that the session made in this repository. */
bool pending_refs_add_dangling(const struct store_work *work,
                               const struct pending_ref_vec *dangling,
                               struct pending_ref_vec *waiting);
/* Whether it wrote the object as a loose file. Its packs prove nothing: they may hold anyone's. */
bool session_wrote_object(const struct changeset *changeset, const char *git_dir, const char *id);
/*
 * The "/worktrees/NAME/..." that ends a path in a git directory, or NULL. A linked work tree's
 * submodules lie there too, but do not count: they are repositories of their own.
 */
const char *find_linked_part(const char *inside);
/* The slash before its name, if the path is where a rebase or a merge notes its stash; or NULL. */
const char *find_autostash(const char *path);

struct pending_ref *pending_ref_new(const char *git_dir, const char *name, const char *id);
struct pending_ref *pending_contents_new(const char *git_dir, const char *name, const char *id);
/* As a path of the project, for the caller to free. */
char *pending_file_path(const struct pending_ref *file);
void pending_ref_free(struct pending_ref *ref);
/* `word` may be NULL. */
bool is_object_id(const char *word);
