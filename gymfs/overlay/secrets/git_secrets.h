/* The part of secrets.h that lies in git directories. */
#pragma once

#include "git/loose_blobs.h"
#include "overlay/lower.h"
#include "overlay/secrets/secret_rules.h"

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
