/*
 * Checks a change against the session's limits before it is made. As one thread makes all changes,
 * and a copy-up is charged from its start, nothing can come between a check and its change.
 *
 * Each returns 0, PARKED, or the refusal, which it has recorded: -EFBIG or -EDQUOT.
 */
#pragma once

#include "daemon/daemon.h"

/* `more` is needed in order to make `name`. */
int quota_check(struct daemon *daemon, const struct node *dir, const char *name, struct usage more);
/* The file is to be in upper/, with this size. */
int quota_check_size(struct daemon *daemon, const struct node *node, uint64_t size);
/* The same for a change that cannot be refused: records it if it passes a limit. */
void quota_note_size(struct daemon *daemon, const struct node *node, uint64_t size);
