/*
 * Which folders stay remote: those that git ignores or that `large` names, unless they hold a file
 * that is tracked, or that has gone up or come back.
 */
#pragma once

#include "run/remote/transfer/transfer.h"

/* Sets `stays_remote` anew. Returns 1 if a folder no longer does, so the listing lacks its files.
 */
int folders_update(struct transfer *transfer);
/* Tells of each such folder once. */
void folders_tell(struct transfer *transfer);
