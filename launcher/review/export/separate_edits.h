/* Takes the user's uncommitted work out of one of the session's versions of a file. */
#pragma once

#include "review/export/uncommitted.h"

enum separation {
    SEPARATION_NEEDLESS, /* it holds none of that work */
    SEPARATION_DONE,
    SEPARATION_FAILED, /* the two cannot be told apart */
};

/* If it is done, `own` is the committed version with the session's edits alone. It may be absent.
 */
enum separation separate(const struct uncommitted *work, const struct file_state *given,
                         struct file_state *own);
/* Appends the fast-import command that gives `name` that state. */
void put_file_state(struct buf *commands, const char *name, const struct file_state *state);
