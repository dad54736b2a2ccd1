#include "session/control_client.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/signals.h"
#include "lib/socket.h"
#include "session/journal_file.h"

#include <poll.h>
#include <string.h>

enum {
    MAX_MESSAGE = 1 << 30,
    CHUNK = 64 * 1024,
    QUIET_WAIT_MS = 1000,
};

int control_listen(const struct session *session)
{
    return socket_listen_in(session->dir_fd, CONTROL_NAME, SOCK_STREAM | SOCK_NONBLOCK);
}

/*
 * Waits until the connection has the poll event `ready`. Only a suspended daemon is given up on: it
 * drops the request of a caller that has gone, while a busy one may be halfway through it.
 */
static int await_daemon(const struct session *session, int fd, short ready)
{
    struct pollfd connection = {.fd = fd, .events = ready};
    struct ucred daemon = {0};
    bool has_warned = false;

    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &(socklen_t){sizeof daemon});
    while (TEMP_FAILURE_RETRY(poll(&connection, 1, QUIET_WAIT_MS)) == 0) {
        if (!holder_is_suspended(daemon.pid))
            continue;
        if (!has_warned)
            log_error("waiting for the daemon of session %s: process %d, which is suspended; "
                      "resume it, or end it",
                      session->name, daemon.pid);
        has_warned = true;
        if (signals_waiting())
            return -EINTR;
    }
    return 0;
}

/* `to` is the session whose daemon gets the message, or NULL if that is a reply. */
static int send_line(int fd, const json_t *message, const struct session *to)
{
    AUTO_FREE char *line = allocated(json_dumps(message, JSON_COMPACT));
    size_t length = strlen(line) + 1;

    line[length - 1] = '\n';
    for (size_t done = 0; done < length;) {
        ssize_t n = send(fd, line + done, length - done, MSG_NOSIGNAL | (to ? MSG_DONTWAIT : 0));
        int r = n < 0 && errno != EINTR ? negative_errno() : 0;
        if (r == -EAGAIN && to)
            r = await_daemon(to, fd, POLLOUT);
        if (r < 0)
            return r;
        done += n < 0 ? 0 : (size_t)n;
    }
    return 0;
}

int control_send(int fd, const json_t *message)
{
    return send_line(fd, message, NULL);
}

int control_receive(int fd, json_t **message)
{
    AUTO_BUF struct buf line = {0};

    for (const char *end = NULL; !end;) {
        char *chunk = buf_reserve(&line, CHUNK);
        ssize_t n = TEMP_FAILURE_RETRY(recv(fd, chunk, CHUNK, 0));
        if (n <= 0)
            return n == 0 ? -ECONNRESET : negative_errno();
        end = memchr(chunk, '\n', (size_t)n);
        buf_advance(&line, (size_t)(end ? end - chunk : n));
        if (line.length > MAX_MESSAGE)
            return -EPROTO;
    }
    AUTO_JSON json_t *parsed = json_loadb(line.data, line.length, 0, NULL);
    if (!json_is_object(parsed))
        return -EPROTO;
    *message = TAKE_PTR(parsed);
    return 0;
}

/* Does what control_call() does, and returns the connection. */
static int call(const struct session *session, const json_t *request, json_t **reply)
{
    AUTO_CLOSE int fd = socket_connect_in(session->dir_fd, CONTROL_NAME, SOCK_STREAM);
    AUTO_JSON json_t *answer = NULL;

    if (fd < 0)
        return fd;
    int r = send_line(fd, request, session);
    /* A daemon that refuses the caller may have answered and hung up already. */
    if (r == 0 || r == -EPIPE)
        r = await_daemon(session, fd, POLLIN);
    if (r == 0)
        r = control_receive(fd, &answer) ?: -(int)json_get_count(answer, "errno");
    if (r == -EKEYREJECTED)
        return fail(-EPERM,
                    "session %s answers only the user who started it, from outside any sandbox or "
                    "container",
                    session->name);
    if (r < 0)
        return r == -EPIPE || r == -ECONNRESET ? -ECONNREFUSED : r;
    if (reply)
        *reply = TAKE_PTR(answer);
    return take_fd(&fd);
}

int control_call(const struct session *session, const json_t *request, json_t **reply)
{
    AUTO_CLOSE int fd = call(session, request, reply);

    return fd < 0 ? fd : 0;
}

static struct stat stat_journal(const struct session *session)
{
    struct stat st = {0};

    fstatat(session->dir_fd, JOURNAL_NAME, &st, 0);
    return st;
}

/* The lock's owner may be no daemon, but a merge, or a run that is starting or ending. */
int pause_begin(const struct session *session, struct pause *pause)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "pause"));
    int connection = session_is_running(session) ? call(session, request, NULL) : -ECONNREFUSED;

    if (connection < 0 && connection != -ECONNREFUSED)
        return fail_errno(connection, "cannot pause session %s to read it", session->name);
    *pause = (struct pause){session, connection, stat_journal(session)};
    return 0;
}

/* A daemon hangs up before it goes on. Every change adds to the journal, or replaces it. */
bool pause_end(struct pause *pause)
{
    struct pollfd hang_up = {.fd = pause->connection, .events = POLLIN};
    bool stood_still = pause->connection >= 0 && poll(&hang_up, 1, 0) == 0;
    struct stat journal = stat_journal(pause->session);

    close_fd(&pause->connection);
    return stood_still ||
           (journal.st_ino == pause->journal.st_ino && journal.st_size == pause->journal.st_size);
}

uint64_t control_count_writes(const struct session *session)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "barrier"));
    AUTO_JSON json_t *reply = NULL;

    return session && control_call(session, request, &reply) == 0 ? json_get_count(reply, "writes")
                                                                  : 0;
}
