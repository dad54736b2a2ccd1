/* A shell that several threads use. It is closed when the last one releases it. */
#pragma once

#include "run/remote/clouds/cloud.h"

#include <stdatomic.h>

struct shared_shell {
    struct cloud_shell *shell;
    atomic_int users;
    bool reattaches;
};

struct shared_shell *shared_shell_new(struct cloud_shell *shell);
struct shared_shell *shared_shell_share(struct shared_shell *shell);
/* `*shell` may be NULL, and is so afterwards. */
void shared_shell_release(struct shared_shell **shell);
/*
 * Has a thread drop the rest of the output, because a process in the background may still write
 * there, and some clouds end the processes of a shell that is closed. With `is_broken` it
 * reattaches first. The caller reads no more.
 */
void shared_shell_drain(struct shared_shell *shell, bool is_broken);
