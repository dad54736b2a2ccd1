/*
 * Whose versions the loose blobs of one of the host's repositories are. `git add` and `git stash`
 * store files that no commit has, and the blobs outlive both.
 *
 * What has led to a loose blob is loose too, so no history is walked: the answer comes from the
 * loose commits, dropped stashes among them, and from the indexes.
 */
#pragma once

#include "git/raw_diff.h"

/* Where several apply to one blob, the last does. */
enum blob_kind {
    BLOB_NAMELESS, /* nothing leads to it, so it may be any file's */
    BLOB_SECRET,
    BLOB_PLAIN, /* also an object that is no blob */
};

/* Judges a file that an index or a stash adds. */
typedef bool blob_classifier(void *context, const struct raw_change *added);

struct blobs *blobs_new(const char *git_dir, blob_classifier *is_secret, void *context);
enum blob_kind blobs_kind(struct blobs *blobs, const char *id);
void blobs_free(struct blobs *blobs);
