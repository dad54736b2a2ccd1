/* Where one of the host's git directories has stored secrets: its index, stashes and objects. */
#pragma once

#include "git/loose_blobs.h"
#include "git/staged_changes.h"
#include "lib/vec.h"
#include "overlay/secrets/packed_secrets.h"
#include "overlay/secrets/secret_rules.h"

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
