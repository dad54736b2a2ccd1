#include "cmd/commands.h"
#include "cmd/mounted_views.h"
#include "lib/log.h"
#include "lib/path.h"

#include <fcntl.h>

enum {
    TIMEOUT_MS = 60 * 1000,
    QUIET_WAIT_MS = 2000,
    RETRY_MS = 2,
};

static int await_release(const char *session_dir)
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

static int run(const struct arguments *arguments)
{
    AUTO_FREE char *mountpoint = NULL;
    AUTO_FREE char *session_dir = NULL;
    int r = find_view(arguments->operands[0], &mountpoint, &session_dir);

    bool is_dead = r == 0 && view_is_dead(mountpoint);
    if (r == 0)
        r = unmount_view(mountpoint, is_dead);
    if (r == 0 && !is_dead)
        r = await_release(session_dir);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command UNMOUNT_COMMAND = {
    .name = "unmount",
    .help = "Usage: gymfs unmount MOUNTPOINT\n"
            "\n"
            "Unmount a view, and wait until its session is free. The session keeps its changes.\n"
            "\n"
            "Examples:\n"
            "  gymfs unmount /mnt/gym\n"
            "  gymfs unmount /mnt/gym && gym diff -C ./project\n",
    .operands = {"MOUNTPOINT"},
    .run = run,
};
