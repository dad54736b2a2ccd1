/*
 * The work that a session holds in a store, which is the directory of a version control system,
 * such as .git or .jj. No merge takes a store, so one rule decides whether something in it is work:
 * the project lacks it.
 *
 * The project lacks an object if its repository does not have it, and any other file if it has
 * other bytes there. git's indexes, refs and logs only name objects, and count by what they name.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/changeset.h"

struct review;

/* One piece of such work: a ref, a stash, a staged file, loose objects, or a file of a store. */
struct pending_ref {
    char *git_dir;    /* ".git", also if that is a file; or a submodule's or nested repository's */
    char *name;       /* "refs/heads/fix", "HEAD", "refs/stash"; or "logs/HEAD", "index:PATH" */
    char *id;         /* "" if there is none */
    bool is_contents; /* it is no commit, so gym branch cannot bring it */
    bool is_file;     /* nor an object: `name` is a path in the store, or "" for all of it */
    bool is_hook_or_config;
};

DEFINE_VEC(pending_ref_vec, struct pending_ref);

#define AUTO_PENDING_REFS AUTO(pending_refs_clear)

/* Fills `review->pending_refs` and `review->wrote_store`. What cannot be told counts as pending. */
void stores_find_pending(struct review *review);
/* Returns the path in the project of a pending file, for the caller to free. */
char *pending_file_path(const struct pending_ref *file);
void pending_ref_free(struct pending_ref *ref);
void pending_refs_clear(struct pending_ref_vec *refs);

/* The session that holds stores: the project's, or the one over an external git directory. */
struct git_store {
    const struct session *session;
    struct changeset *changeset;
    const char *prefix;          /* what makes a path of this session into one of the project */
    struct changeset *work_tree; /* the changeset of the project's session */
    const char *project;
};

/*
 * Appends the commits that a HEAD has moved away from without carrying their work on, whether the
 * project has them or not.
 */
void dangling_find(const struct git_store *store, struct pending_ref_vec *dangling);
/* Whether the session wrote the object as a loose file. Its packs may hold anyone's objects. */
bool session_wrote_object(const struct changeset *changeset, const char *git_dir, const char *id);

/* Returns what follows the path's first ".git", in any spelling: "" or "/...", or else NULL. */
const char *after_dot_git(const char *path);
/* Like after_dot_git(), for the store of any version control system, such as ".jj" or ".hg". */
const char *after_store(const char *path);
/* If the path is where a rebase or a merge notes its stash, returns the slash before that name. */
const char *find_autostash(const char *path);
