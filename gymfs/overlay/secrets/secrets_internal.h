/* What the files of this directory share. Start at secrets.h. */
#pragma once

#include "git/ignore.h"
#include "git/loose_blobs.h"
#include "git/tracked_files.h"
#include "overlay/node.h"
#include "overlay/secrets/secret_rules.h"

DEFINE_VEC(stored_secrets_vec, struct stored_secrets);

struct secrets {
    struct secret_rules rules;
    struct stored_secrets_vec stores; /* one for each git directory */
    struct repository repository;
    struct ignore ignore;
    uint64_t ignore_edits;      /* how often the user has changed a .gitignore */
    uint64_t reads;             /* how many files were searched for credentials */
    struct tracked_vec indexes; /* one for each work tree */
    char *last_dir; /* saves this directory's other files the search for their work tree */
    struct tracked_files *last_index;
    struct table logged;   /* the hashes of the paths that are in the event log */
    struct table redacted; /* the visible keys of the redacted files outside .git */
    struct table withheld; /* see note_withheld() */
};

/* git_secrets.c: the secrets that git has stored in an index, a stash or an object. */

void git_secrets_clear(struct secrets *secrets);
/* Whether `lower` is one of git's own files, and not in a work tree inside a bare repository. */
bool git_secrets_applies(struct overlay *overlay, const struct lower *lower);
/* The kind of a loose object; BLOB_PLAIN if the name is no loose object's. */
enum blob_kind git_secrets_object(struct overlay *overlay, struct lower *dir, const char *name);
/* Whether the file is a secret's blob, or leads to one. */
bool git_secrets_hide(struct overlay *overlay, const struct lower *lower);
/* Opens a copy without secrets of an index, a pack or packed-refs. -ENOENT if it needs none. */
int git_secrets_substitute(struct overlay *overlay, const struct lower *lower);
/* Whether git puts URLs or settings in this file. */
bool git_secrets_quotes_urls(struct overlay *overlay, const struct lower *lower);
/* Whether it is a table of refs, which also holds their logs. */
bool git_secrets_is_reftable(const struct lower *lower);
/* Whether the file has objects, ids or the contents of tracked files, which must stay unaltered. */
bool git_secrets_is_data(const struct lower *lower);

/* packed_secrets.c: a pack that has a secret's blob is shown as a copy without it. */

DEFINE_VEC(known_pack_vec, struct known_pack);

struct packed_secrets {
    const char *git_dir; /* the caller sets and owns it */
    bool has_suspects;
    struct strvec ids;   /* of the packed blobs that no ref but the stash leads to; sorted */
    uint64_t input_hash; /* of what `ids` were made from */
    struct known_pack_vec packs;
};

/* `suspects` are the sorted ids of secrets' blobs, loose or packed. */
void packed_secrets_update(struct packed_secrets *packed, const struct strvec *suspects);
/* Whether this name in objects/pack is hidden. */
bool packed_secrets_hide(struct packed_secrets *packed, const char *name);
/* The file to show for this name, which `packed` owns. -ENOENT if the real one will do. */
int packed_secrets_substitute(struct packed_secrets *packed, const char *name);
void packed_secrets_clear(struct packed_secrets *packed);

/* secrets.c */

/* Whether hide_ignored is on, and the project's rules ignore the path. */
bool secrets_hides_as_ignored(struct overlay *overlay, const char *path, bool is_dir);
