#include "run/remote/server/shared_shell.h"

#include "lib/alloc.h"
#include "run/remote/server/threads.h"

enum {
    REATTACH_PAUSE_S = 1
};

struct shared_shell *shared_shell_new(struct cloud_shell *shell)
{
    return NEW(struct shared_shell, shell, .users = 1);
}

struct shared_shell *shared_shell_share(struct shared_shell *shell)
{
    shell->users++;
    return shell;
}

void shared_shell_release(struct shared_shell **shell)
{
    struct shared_shell *shared = TAKE_PTR(*shell);

    if (!shared || --shared->users > 0)
        return;
    shared->shell->sandbox->cloud->close(shared->shell);
    free(shared);
}

int shared_shell_write(struct shared_shell *shell, const struct buf *bytes)
{
    shell->has_input = true;
    return shell->shell->sandbox->cloud->write(shell->shell, bytes->data, bytes->length);
}

int shared_shell_end_input(struct shared_shell *shell)
{
    shell->has_input_ended = true;
    return shell->shell->sandbox->cloud->end_input(shell->shell);
}

/* The end of the input can be sent twice, but its bytes cannot. */
static int reattach(struct shared_shell *shared)
{
    struct cloud_shell *shell = shared->shell;
    const struct cloud *cloud = shell->sandbox->cloud;
    bool is_in_doubt = cloud->has_unconfirmed_input && cloud->has_unconfirmed_input(shell);
    int r = is_in_doubt && shared->has_input ? -ECONNRESET : cloud->reattach(shell);

    if (r == 0 && is_in_doubt && shared->has_input_ended)
        cloud->end_input(shell);
    shared->has_lost_input = r < 0 && r != -ESRCH;
    return r;
}

static void *drain(void *argument)
{
    AUTO(shared_shell_release) struct shared_shell *shared = argument;
    struct cloud_shell *shell = shared->shell;
    const struct cloud *cloud = shell->sandbox->cloud;
    struct shell_event event = {0};

    for (int r = shared->reattaches ? reattach(shared) : 0; r == 0 && event.kind != SHELL_ENDED;) {
        r = cloud->read(shell, &event);
        if (r == -ECONNRESET && sleep(REATTACH_PAUSE_S) == 0)
            r = reattach(shared);
    }
    /* A thread that still writes would wait for ever. */
    cloud->cancel(shell);
    return NULL;
}

void shared_shell_drain(struct shared_shell *shell, bool is_broken)
{
    shell->reattaches = is_broken;
    if (!thread_start_detached(drain, shared_shell_share(shell)))
        shell->users--;
}
