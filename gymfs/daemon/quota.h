/*
 * Checks a change against the session's limits before it is made. As one thread makes all changes,
 * and a copy-up counts from its start, nothing can come between a check and its change.
 *
 * A check returns 0, PARKED, or a refusal, which it has logged as an event: -EFBIG or -EDQUOT.
 */
#pragma once

#include "daemon/daemon.h"

/* Checks that there is room for `more`, which creating `name` takes. */
int quota_check(struct daemon *daemon, const struct node *dir, const char *name, struct usage more);
/* Checks that there is room for the file to be in upper/, with this size. */
int quota_check_size(struct daemon *daemon, const struct node *node, uint64_t size);
/* Logs an event if a size that cannot be refused takes the session past a limit. */
void quota_note_size(struct daemon *daemon, const struct node *node, uint64_t size);
