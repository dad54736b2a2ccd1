#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "run/sandbox/running_commands.h"

enum {
    TIMEOUT_MS = 60 * 1000, /* for each command */
    RETRY_MS = 10,
};

static const struct option OPTIONS[] = {
    {"-n", "--name", "NAME", "the session; by default the project's running one",
     OPTION_ONCE(struct review_args, choice.name)},
    {.include = SESSION_DIR_OPTIONS},
    {0},
};

static int stop_command(const struct session *session, pid_t gym)
{
    int64_t deadline = monotonic_ms() + TIMEOUT_MS;

    /* A gym that Ctrl-Z has suspended reads no signal until it continues. */
    if ((kill(gym, STOP_SIGNAL) < 0 || kill(gym, SIGCONT) < 0) && errno != ESRCH)
        return fail_errno(negative_errno(), "cannot signal the gym with the process id %d", gym);
    while (running_commands_any(session) == gym) {
        if (monotonic_ms() > deadline)
            return fail(-ETIMEDOUT,
                        "the gym with the process id %d has not ended; `kill -KILL %d` ends it, "
                        "and keeps the session",
                        gym, gym);
        usleep(RETRY_MS * 1000);
    }
    return 0;
}

/* Once no command is left, a view that is still there is one of `gymfs mount`. */
static int unmount_any_view(const struct session *session)
{
    AUTO_FREE char *view = host_mounts_find_view(session->dir);
    int r = view ? host_mount_remove(view, false) : 0;

    if (r < 0)
        return fail_errno(r, "cannot unmount %s; leave it, close its files, and try again", view);
    return 0;
}

static int await_end(const struct session *session)
{
    int64_t deadline = monotonic_ms() + TIMEOUT_MS;

    while (session_is_running(session)) {
        if (monotonic_ms() > deadline)
            return fail(-EBUSY,
                        "session %s is still running: its view is mounted somewhere else too, such "
                        "as in a container; it ends when that mount does",
                        session->name);
        usleep(RETRY_MS * 1000);
    }
    return 0;
}

static int stop(const struct review_args *args)
{
    const struct session *session = args->session;
    AUTO_FREE char *name = quote_name(session->name);

    if (!session_is_running(session)) {
        printf("The session %s is not running.\n", name);
        return 0;
    }
    for (pid_t gym; (gym = running_commands_any(session));) {
        int r = stop_command(session, gym);
        if (r < 0)
            return r;
    }
    int r = unmount_any_view(session) ?: await_end(session);
    if (r < 0)
        return r;
    printf("Stopped the session %s.\n", name);
    return 0;
}

const struct command STOP_COMMAND = {
    .name = "stop",
    .summary = "end a running session, and keep its work",
    .usage = "Usage: gym stop [-n NAME]\n"
             "\n"
             "Ends every command of a running session, or unmounts its view, and waits until the\n"
             "session has stopped. Processes get TERM, and KILL after 5 seconds.\n",
    .options = OPTIONS,
    .examples = "  gym stop\n"
                "  gym stop -n fix-login && gym merge -n fix-login\n",
    .run = review_command_run,
    .data = &(const struct review_action){stop, .locate = session_locate_running},
};
