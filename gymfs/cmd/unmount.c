#include "cmd/commands.h"
#include "cmd/mounted_views.h"
#include "lib/log.h"
#include "lib/path.h"
#include "session/session.h"

#include <fcntl.h>

enum {
    TIMEOUT_MS = 60 * 1000,
    QUIET_WAIT_MS = 2000,
    RETRY_MS = 2,
};

static int await_unlock(const char *session_dir)
{
    AUTO_CLOSE int fd = open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

    for (int waited = 0; waited < TIMEOUT_MS; waited += RETRY_MS) {
        if (!session_dir_is_locked(fd))
            return 0;
        if (waited == QUIET_WAIT_MS)
            log_error("the view is unmounted; waiting for session %s to end, and for any gym "
                      "command that has joined it",
                      path_basename(session_dir));
        usleep(RETRY_MS * 1000);
    }
    return fail(-EBUSY,
                "session %s is still running: its view is also mounted somewhere else, such as in "
                "a container or a gym command that has joined it; it ends when that mount does",
                path_basename(session_dir));
}

static int run(const struct command *command, char **words)
{
    AUTO_FREE char *mountpoint = NULL;
    AUTO_FREE char *session_dir = NULL;
    const char *typed;
    int status;

    if (!command_parse(command, words, NULL, &typed, &status))
        return status;
    if (find_view(typed, &mountpoint, &session_dir) < 0)
        return EXIT_FAILURE;
    bool is_dead = view_is_dead(mountpoint);
    if (unmount_view(mountpoint, is_dead) < 0 || (!is_dead && await_unlock(session_dir) < 0))
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct command UNMOUNT_COMMAND = {
    .name = "unmount",
    .summary = "unmount a view, and keep its changes",
    .usage = "Usage: gymfs unmount MOUNTPOINT\n"
             "\n"
             "Unmount a view, and wait until its session is free. The session keeps its changes.\n",
    .options = NO_OPTIONS,
    .examples = "  gymfs unmount /mnt/gym\n"
                "  gymfs unmount /mnt/gym && gym diff -C ./project\n",
    .operands = {"MOUNTPOINT"},
    .run = run,
};
