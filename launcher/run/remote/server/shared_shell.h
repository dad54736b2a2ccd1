/* A shell that several threads use. It is closed when the last one releases it. */
#pragma once

#include "lib/buf.h"
#include "run/remote/clouds/cloud.h"

#include <stdatomic.h>

struct shared_shell {
    struct cloud_shell *shell;
    atomic_int users;
    atomic_bool has_lost_input; /* to a broken stream; no more input follows then */

    /* Private. */
    bool reattaches;
    atomic_bool has_input;
    atomic_bool has_input_ended;
};

struct shared_shell *shared_shell_new(struct cloud_shell *shell);
struct shared_shell *shared_shell_share(struct shared_shell *shell);
/* `*shell` may be NULL, and is so afterwards. */
void shared_shell_release(struct shared_shell **shell);
/* As the cloud's own, for a script's input. */
int shared_shell_write(struct shared_shell *shell, const struct buf *bytes);
int shared_shell_end_input(struct shared_shell *shell);
/*
 * Has a thread drop the rest of the output, because a process in the background may still write
 * there, and some clouds end the processes of a shell that is closed. With `is_broken` it
 * reattaches first. The caller reads no more.
 */
void shared_shell_drain(struct shared_shell *shell, bool is_broken);
