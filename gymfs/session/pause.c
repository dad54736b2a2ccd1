#include "session/pause.h"

#include "lib/log.h"
#include "overlay/journal/journal.h"
#include "session/control_client.h"

#include <fcntl.h>
#include <poll.h>

static struct stat look_at_journal(const struct session *session)
{
    struct stat st = {0};

    fstatat(session->dir_fd, JOURNAL_NAME, &st, 0);
    return st;
}

/* The lock's holder may be no daemon: a merge, or a run that is starting or ending. */
int pause_begin(const struct session *session, struct pause *pause)
{
    int connection = session_is_running(session) ? control_pause(session) : -ECONNREFUSED;

    if (connection < 0 && connection != -ECONNREFUSED)
        return fail_errno(connection, "cannot pause session %s to read it", session->name);
    *pause = (struct pause){session, connection, look_at_journal(session)};
    return 0;
}

/* A daemon hangs up before it goes on. Every change adds to the journal, or replaces it. */
bool pause_end(struct pause *pause)
{
    struct pollfd hang_up = {.fd = pause->connection, .events = POLLIN};
    bool has_held = pause->connection >= 0 && poll(&hang_up, 1, 0) == 0;
    struct stat journal = look_at_journal(pause->session);

    close_fd(&pause->connection);
    return has_held ||
           (journal.st_ino == pause->journal.st_ino && journal.st_size == pause->journal.st_size);
}
