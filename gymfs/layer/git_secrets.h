/* The part of secrets.h that lies in git directories. */
#pragma once

#include "git/blobs.h"
#include "layer/secret_rules.h"
#include "layer/source.h"

/* Both must outlive it. */
struct git_secrets *git_secrets_new(const char *project, struct secret_rules *rules);
void git_secrets_free(struct git_secrets *secrets);

/* Whether it is one of git's own files, and not in a work tree that a bare repository holds. */
bool git_secrets_covers(struct layer *layer, const struct source *source);
/* BLOB_PLAIN for a name that is no loose object's. */
enum blob_kind git_secrets_object(struct git_secrets *secrets, struct layer *layer,
                                  struct source *dir, const char *name);
/* For an index in which a secret is staged: the index without that entry. Otherwise NULL. */
const struct buf *git_secrets_index(struct git_secrets *secrets, struct layer *layer,
                                    const struct source *source);
/* Whether git puts URLs or settings in this file. */
bool git_secrets_quotes_urls(struct layer *layer, const struct source *source);
/* Whether it holds objects, ids or the contents of tracked files, which must stay as they are. */
bool git_secrets_is_data(const struct source *source);
