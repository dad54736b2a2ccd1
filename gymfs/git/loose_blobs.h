/*
 * Finds out which of a repository's loose blobs hold a secret file. `git add` and `git stash` store
 * files that no commit has, and the blobs outlive both the index entry and the stash.
 *
 * Whatever has referred to a loose blob is loose too, so no history is walked: the answer comes
 * from the loose commits, dropped stashes among them, and from the indexes.
 */
#pragma once

#include "git/raw_diff.h"

/* Where several kinds apply to one blob, the last one counts. */
enum blob_kind {
    BLOB_UNREFERENCED, /* so it may hold any file */
    BLOB_SECRET,
    BLOB_PLAIN, /* also an object that is no blob */
};

/* Whether a file that an index or a stash adds is a secret. */
typedef bool blob_classifier(void *context, const struct raw_change *added);

struct loose_blobs *loose_blobs_new(const char *git_dir, blob_classifier *is_secret, void *context);
enum blob_kind loose_blobs_kind(struct loose_blobs *blobs, const char *id);
void loose_blobs_free(struct loose_blobs *blobs);
