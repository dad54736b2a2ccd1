/*
 * Commits and stashes that only the session holds. Its refs are read as plain, untrusted files, and
 * the project's repositories are asked whether they have what the refs point at. A commit that the
 * session made must also be on a ref there, or `git gc` would take it.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/changeset.h"

struct review;

/* The files of stores: in the project, or where the project's .git file leads. */
struct git_store {
    const struct session *session;
    struct changeset *changeset;
    const char *prefix;          /* what makes a path of this session into one of the project */
    struct changeset *work_tree; /* the project's */
    const char *project;
};

struct pending_ref {
    char *git_dir;    /* ".git", also if that is a file; or a submodule's or nested repository's */
    char *name;       /* "refs/heads/fix", "HEAD", "refs/stash"; or "logs/HEAD", "index:PATH" */
    char *id;         /* "" if there is none */
    bool is_contents; /* it is no commit, so gym branch cannot bring it */
    bool is_file;     /* nor an object: `name` is a file or a folder in the store, or "" for all */
    bool is_hook_or_config; /* that file is a hook or config */
};

DEFINE_VEC(pending_ref_vec, struct pending_ref);

/* Opens that session; NULL if there is none. Logs its failures. */
int gitdir_session_open(const struct session *session, struct session **outer);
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

/* The commits that HEAD has moved away from without carrying their work on, for `gym branch`. */

/* Appends a struct pending_ref for each, whether the project has it or not. */
void dangling_find(const struct git_store *store, struct pending_ref_vec *dangling);

/*
 * What a session has written in the store of a version control system (tree_reader.h). No merge
 * takes it, so one rule decides whether it is work: the project lacks it. An object is lacking if
 * the project's repository does not have it, and any other file if the project has other bytes
 * there. git's indexes, refs and logs only name objects, and are judged by what they name.
 */

/* Fills `review->pending_refs` and `review->wrote_store`. Whatever cannot be told counts as
 * waiting. */
void stores_find_pending(struct review *review);

/* What follows the path's first ".git", in any spelling: "" or "/...". NULL if it has none. */
const char *after_dot_git(const char *path);
/* The same for the store of any version control system, such as ".jj" or ".hg". */
const char *after_store(const char *path);
