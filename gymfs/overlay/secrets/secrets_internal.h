#pragma once

#include "git/loose_blobs.h"
#include "git/staged_changes.h"
#include "git/tracked_files.h"
#include "lib/pattern.h"
#include "lib/regexes.h"
#include "lib/vec.h"
#include "overlay/lower.h"
#include "session/session.h"

#include <stdint.h>

/* What a session's settings call a secret. Paths start at the project's top. */

enum {
    MAX_SEARCHED_SIZE = 64 << 10 /* a larger file is not searched for credentials */
};

struct secret_rules {
    struct patterns hide;
    struct patterns hide_key;
    struct patterns show;
    struct regexes shapes; /* of credentials */
};

/* The session must outlive the rules. */
void secret_rules_start(struct secret_rules *rules, const struct session *session);
void secret_rules_clear(struct secret_rules *rules);

/* For a file that `hide_key` names. One that is empty may be about to get its key. */
bool may_hold_key(const struct buf *text);
bool holds_credential(struct secret_rules *rules, const struct buf *text);
/* Whether is_secret_file() may look at the text. */
bool is_judged_by_contents(const struct secret_rules *rules, const char *path);
/* All the rules, for a file that git does not track. `text` may be cut after MAX_SEARCHED_SIZE. */
bool is_secret_file(struct secret_rules *rules, const char *path, const struct buf *text);

/*
 * What the project's repositories track. The nearest one answers for a lower path, which may be a
 * submodule or a nested one. `path` is the lower path's.
 */

/* All zeros has asked no repository yet. */
struct tracked_paths {
    struct tracked_vec all; /* struct tracked, one for each work tree */
    char *last_dir;         /* which spares its other files the search for their work tree */
    struct tracked *last;
};

/* The folder in which to run git, if there is a repository at all. */
const char *tracked_paths_work_tree(struct tracked_paths *indexes, struct overlay *overlay,
                                    const struct lower *lower);
bool tracked_paths_have(struct tracked_paths *indexes, struct overlay *overlay,
                        const struct lower *lower, const char *path);
/* Not if it is only staged, which is a slip that can still be taken back. */
bool tracked_paths_have_committed(struct tracked_paths *indexes, struct overlay *overlay,
                                  const struct lower *lower, const char *path);
/* A quick test for most such files, which may miss some. */
bool tracked_paths_have_in_head(struct tracked_paths *indexes, struct overlay *overlay,
                                const struct lower *lower, const char *path);
void tracked_paths_clear(struct tracked_paths *indexes);

/*
 * The paths that a served view has left out, or shown in part, and that an edit or a commit on the
 * host may bring back. The kernel caches an absence, and has to be told. They are kept in a
 * id map, by their hash.
 */

void hidden_paths_add(struct table *withheld, const struct overlay *overlay, const char *path);
/* The host has changed `name`. */
void hidden_paths_reconsider(struct table *withheld, struct overlay *overlay, struct lower *dir,
                             const char *name);
void hidden_paths_clear(struct table *withheld);

/* The part of secrets.h that lies in git directories. */

/* Both must outlive it. */
struct git_secrets *git_secrets_new(const char *project, struct secret_rules *rules);
void git_secrets_free(struct git_secrets *secrets);

/* Whether it is one of git's own files, and not in a work tree that a bare repository holds. */
bool git_secrets_applies(struct overlay *overlay, const struct lower *lower);
/* BLOB_PLAIN for a name that is no loose object's. */
enum blob_kind git_secrets_object(struct git_secrets *secrets, struct overlay *overlay,
                                  struct lower *dir, const char *name);
/* Whether the file is a secret's blob, or leads to one. */
bool git_secrets_hide(struct git_secrets *secrets, struct overlay *overlay,
                      const struct lower *lower);
/*
 * Opens what is shown in place of an index, a pack or packed-refs that has a secret: the same
 * without that. -ENOENT if the real file will do.
 */
int git_secrets_substitute(struct git_secrets *secrets, struct overlay *overlay,
                           const struct lower *lower);
/* Whether git puts URLs or settings in this file. */
bool git_secrets_quotes_urls(struct overlay *overlay, const struct lower *lower);
/* Whether it holds objects, ids or the contents of tracked files, which must stay as they are. */
bool git_secrets_is_data(const struct lower *lower);

/*
 * The view's side of a repository's packs. One that holds a secret's blob is shown as a copy
 * without it, under the same name.
 */

DEFINE_VEC(known_pack_vec, struct known_pack);

struct packed_secrets {
    const char *git_dir; /* the owner's to set, and to keep */
    bool has_suspects;
    struct strvec ids; /* of the packed blobs that no ref leads to but the stash; sorted */
    uint64_t grounds;  /* what `ids` were made from */
    struct known_pack_vec packs;
};

/* `suspects` are the sorted ids of secrets' blobs, loose or packed. */
void packed_secrets_update(struct packed_secrets *packed, const struct strvec *suspects);
/* For a name in objects/pack. */
bool packed_secrets_hide(struct packed_secrets *packed, const char *name);
/* The file to show in its place, which stays the owner's; -ENOENT if the real one will do. */
int packed_secrets_substitute(struct packed_secrets *packed, const char *name);
void packed_secrets_clear(struct packed_secrets *packed);

/* Where one of the host's git directories has stored secrets: its index, stashes and objects. */

struct stored_secrets {
    const char *project;
    struct secret_rules *rules;
    char *path;
    char *objects_owner; /* the git directory that has its objects */
    char *work_tree;     /* its path in the project; NULL until it is needed */
    struct blobs *blobs;

    /* As of stored_secrets_update_index(). */
    struct staged_changes *staging;
    uint64_t index_stamp;
    struct strvec staged; /* the ids of secrets; sorted */
    int index_fd;         /* the index without them; -ENOENT if the real one will do */

    /* As of stored_secrets_update_stashes(). */
    uint64_t stash_stamp;
    bool has_secret_stash;
    struct strvec stashed; /* the ids of secrets in all stashes that were ever seen; sorted */

    /* As of stored_secrets_update_packs(). */
    uint64_t pack_stamp;
    struct packed_secrets packed;
};

DEFINE_VEC(stored_secrets_vec, struct stored_secrets);

/* `project` and `rules` must outlive it. */
struct stored_secrets *stored_secrets_new(const char *path, const char *project,
                                          struct secret_rules *rules);
void stored_secrets_free(struct stored_secrets *store);

/* These cost a few system calls unless the host has changed something. */
void stored_secrets_update_index(struct stored_secrets *store);
void stored_secrets_update_stashes(struct stored_secrets *store);
/* `users` are the stores of all its work trees, itself included. */
void stored_secrets_update_packs(struct stored_secrets *store,
                                 const struct stored_secrets_vec *users);
