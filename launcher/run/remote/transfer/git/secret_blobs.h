/*
 * Keeps the blobs of secrets out of the history that goes up: those that the view would hide as
 * untracked files, and older versions of the files that the user now has and ignores. A blob is no
 * secret if the real project tracks its path and HEAD has it there, or if its bytes have gone up as
 * a file.
 */
#pragma once

#include "run/remote/transfer/git/repo_pair.h"

/*
 * `objects` has lines of an id, a space and a path. Appends to `sent` those that may go, and to
 * `withheld` the ids of the rest, and of any that the view lacks.
 */
int secret_blobs_filter(struct repo_pair *pair, const struct strvec *objects, struct buf *sent,
                        struct strvec *withheld);
