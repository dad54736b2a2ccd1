/*
 * Checks a change against the session's limits before it is made. As one thread makes all changes,
 * and a copy-up counts from its start, nothing can come between a check and its change. Ignored
 * files (overlay/usage.h) have no limit on their size, and by default an allowance of their own.
 *
 * A check returns 0, PARKED, or a refusal, which it has logged as an event: -EFBIG or -EDQUOT.
 */
#pragma once

#include "daemon/daemon.h"
#include "overlay/view.h"

/* Checks that there is room for `more`, which creating `name` takes. */
int quota_check(struct daemon *daemon, struct node *dir, const char *name, struct usage more);
/* Checks that there is room for the file to be in upper/, with this size. */
int quota_check_size(struct daemon *daemon, struct node *node, uint64_t size);
/* Logs an event if a size that cannot be refused takes the session past a limit. */
void quota_note_size(struct daemon *daemon, struct node *node, uint64_t size);
/* Checks a rename or a link, which may bring ignored or temporary files under the limits. */
int quota_check_new_name(struct daemon *daemon, struct node *node, struct view_name to);
/* Whether a file that is created in this way is about to be renamed, or copied and removed. */
bool quota_is_temporary(const char *name, int open_flags, mode_t mode);
