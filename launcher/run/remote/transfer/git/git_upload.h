/*
 * Gives each repository that the last scan has met a remote one with the same HEAD and index. It
 * gets the latest branches, and the tags and remote-tracking branches that point into their
 * history.
 */
#pragma once

#include "run/remote/transfer/progress.h"
#include "run/remote/transfer/transfer.h"

/* A repository that git cannot read or write is left as it is, with a notice. */
int git_upload_all(struct transfer *transfer, struct upload_progress *progress);
