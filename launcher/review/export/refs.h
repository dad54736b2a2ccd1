/* Lists of refs, and reading a session's refs as plain, untrusted files. */
#pragma once

#include "git/head.h"
#include "lib/vec.h"
#include "overlay/changeset.h"

#define TAGS "refs/tags/"

struct ref {
    char *name;
    char *id;
};

DEFINE_VEC(ref_vec, struct ref);

#define AUTO_REFS AUTO(refs_clear)

void refs_add(struct ref_vec *refs, const char *name, const char *id);
/* Adds the lines "ID NAME", as in packed-refs, and skips all others. */
void refs_parse(const struct buf *text, struct ref_vec *refs);
/* The id of a name among refs that are sorted by name, or NULL. */
const char *refs_find(const struct ref_vec *refs, const char *name);
void refs_clear(struct ref_vec *refs);

/* Where a session shows a repository's git directory. */
struct git_files {
    struct session *session;
    struct changeset *changeset; /* NULL if no session shows it, as below the work tree's top */
    char *own_dir;               /* has the work tree's HEAD */
    char *common_dir;            /* has the refs and the objects */
};

/* Appends the branches and tags, sorted. Fails if tables of refs cannot be read. */
int refs_of_session(const struct git_files *files, struct ref_vec *refs);
/* Appends the ids of the stashes. */
void refs_stashes(const struct git_files *files, struct strvec *ids);
/* -ENOENT if the session has no HEAD, and -EINVAL if its HEAD is malformed. */
int refs_read_head(const struct git_files *files, struct head *head);
