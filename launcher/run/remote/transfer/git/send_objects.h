/* Sends the objects that the remote repository lacks for what it is to become. */
#pragma once

#include "run/remote/transfer/git/sent_history.h"
#include "run/remote/transfer/progress.h"

/*
 * `history` is closed. Appends to `steps` what must run before any ref is set. Returns -ENOEXEC,
 * unlogged, if git cannot read the view's repository.
 */
int send_objects(struct repo_pair *pair, const struct snapshot *target,
                 const struct sent_history *history, struct upload_progress *progress,
                 struct buf *steps);
