/* What the files of this directory share. Start at secrets.h. */
#pragma once

#include "git/loose_blobs.h"
#include "git/tracked_files.h"
#include "lib/regexes.h"
#include "overlay/node.h"

/* secret_rules.c: what a session's settings call a secret. Paths start at the project's top. */

enum {
    MAX_SEARCHED_SIZE = 64 << 10 /* a larger file is not searched for credentials */
};

struct secret_rules {
    struct patterns hide;
    struct patterns hide_key;
    struct patterns show;
    struct regexes credentials;
};

/* The session must outlive the rules. */
void secret_rules_init(struct secret_rules *rules, const struct session *session);
void secret_rules_clear(struct secret_rules *rules);
/* For a file that `hide_key` names. An empty one counts, as it may be about to get its key. */
bool may_hold_key(const struct buf *text);
bool holds_credential(struct secret_rules *rules, const struct buf *text);
/* Whether is_secret_file() may need the text of this path. */
bool secrecy_needs_contents(const struct secret_rules *rules, const char *path);
/* Applies all rules to a file that git does not track. `text` may be cut at MAX_SEARCHED_SIZE. */
bool is_secret_file(struct secret_rules *rules, const char *path, const struct buf *text);

/*
 * tracked_paths.c: what the project's repositories track. The nearest repository answers for a
 * lower path, and that may be a submodule or a nested one. `path` is lower_path(lower).
 */

/* All zeros is a valid, empty one. */
struct tracked_paths {
    struct tracked_vec all; /* one for each work tree */
    char *last_dir;         /* saves this directory's other files the search for their work tree */
    struct tracked_files *last;
};

/* The directory in which to run git for `lower`, if there is a repository at all. */
const char *tracked_paths_work_tree(struct tracked_paths *indexes, struct overlay *overlay,
                                    const struct lower *lower);
bool tracked_paths_have(struct tracked_paths *indexes, struct overlay *overlay,
                        const struct lower *lower, const char *path);
/* False for a file that is only staged, which is a mistake that can still be undone. */
bool tracked_paths_have_committed(struct tracked_paths *indexes, struct overlay *overlay,
                                  const struct lower *lower, const char *path);
/* A quicker tracked_paths_have_committed(), which may miss some files. */
bool tracked_paths_have_in_head(struct tracked_paths *indexes, struct overlay *overlay,
                                const struct lower *lower, const char *path);
void tracked_paths_clear(struct tracked_paths *indexes);

/* git_secrets.c: the secrets that git has stored in an index, a stash or an object. */

/* Both arguments must outlive the result. */
struct git_secrets *git_secrets_new(const char *project, struct secret_rules *rules);
void git_secrets_free(struct git_secrets *secrets);
/* Whether `lower` is one of git's own files, and not in a work tree inside a bare repository. */
bool git_secrets_applies(struct overlay *overlay, const struct lower *lower);
/* The kind of a loose object; BLOB_PLAIN if the name is no loose object's. */
enum blob_kind git_secrets_object(struct git_secrets *secrets, struct overlay *overlay,
                                  struct lower *dir, const char *name);
/* Whether the file is a secret's blob, or leads to one. */
bool git_secrets_hide(struct git_secrets *secrets, struct overlay *overlay,
                      const struct lower *lower);
/* Opens a copy without secrets of an index, a pack or packed-refs. -ENOENT if it needs none. */
int git_secrets_substitute(struct git_secrets *secrets, struct overlay *overlay,
                           const struct lower *lower);
/* Whether git puts URLs or settings in this file. */
bool git_secrets_quotes_urls(struct overlay *overlay, const struct lower *lower);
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
