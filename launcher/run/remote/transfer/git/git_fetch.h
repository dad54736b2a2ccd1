/* Brings a remote repository's commits, refs, stashes, HEAD and index into the view's. */
#pragma once

#include "run/remote/transfer/git/repo_pair.h"

/* Whether the record is a .git whose remote changes are not all in the view yet. */
bool git_has_change(const struct record *record);
/* Makes the view's repository if it has none. What the view refuses becomes the record's `error`.
 */
int git_fetch(struct transfer *transfer, struct record *record);
/* git_fetch() for a pair whose `remote` has just been read. */
int git_take_changes(struct repo_pair *pair);
/* Removes each repository that has come from the remote side, and is gone there. No other goes. */
int git_fetch_removals(struct transfer *transfer);
/* For the last fetch: tells of each rebase that is under way remotely. */
void git_tell_unfinished(struct transfer *transfer);
