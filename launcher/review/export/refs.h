/* Lists of refs, and the session's, which are read as plain, untrusted files. */
#pragma once

#include "lib/vec.h"
#include "overlay/changeset.h"

#define HEADS "refs/heads/"
#define TAGS "refs/tags/"

struct ref {
    char *name;
    char *id;
};

DEFINE_VEC(ref_vec, struct ref);

#define AUTO_REFS AUTO(refs_clear)

void refs_add(struct ref_vec *refs, const char *name, const char *id);
/* Adds the lines "ID NAME", as in packed-refs, and passes over all others. */
void refs_parse(const struct buf *text, struct ref_vec *refs);
void refs_sort(struct ref_vec *refs);
/* The id of a name among sorted refs, or NULL. */
const char *refs_find(const struct ref_vec *refs, const char *name);
void refs_clear(struct ref_vec *refs);

/* Where a session shows a repository's own files. */
struct git_files {
    struct session *session;
    struct changeset *changeset; /* NULL if it shows none, as below the work tree's top */
    char *own_dir;               /* with the work tree's HEAD */
    char *common_dir;            /* with the refs and the objects */
};

/* Appends the branches and tags, sorted. */
void refs_of_session(const struct git_files *files, struct ref_vec *refs);
/* Appends the ids of the stashes. */
void refs_stashes(const struct git_files *files, struct strvec *ids);

struct head {
    char *branch; /* NULL if it is detached */
    char *id;     /* NULL if it is unborn */
};

/* -ENOENT if the session has no HEAD, and -EINVAL if that makes no sense. */
int refs_read_head(const struct git_files *files, const struct ref_vec *refs, struct head *head);
