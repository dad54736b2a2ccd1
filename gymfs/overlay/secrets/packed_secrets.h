/*
 * The view's side of a repository's packs. One that holds a secret's blob is shown as a copy
 * without it, under the same name.
 */
#pragma once

#include "lib/vec.h"

#include <stdint.h>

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
