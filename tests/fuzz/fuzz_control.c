/* The control socket. Each line of an input is a request to the sample session's daemon. */
#include "daemon/daemon.h"
#include "fuzz.h"
#include "lib/file.h"
#include "sample_session.h"
#include "session/control_client.h"

#include <sys/socket.h>
#include <sys/un.h>

static void ignore_watch(UNUSED void *context, UNUSED struct lower *source, UNUSED int fd)
{
}

static void ignore_unwatch(UNUSED void *context, UNUSED struct lower *source)
{
}

static void ignore_name(UNUSED void *context, UNUSED struct node *dir, UNUSED const char *name)
{
}

static void ignore_node(UNUSED void *context, UNUSED struct node *node)
{
}

/* There is no kernel to tell, but an overlay that is observed takes other paths. */
static const struct overlay_observer OBSERVER = {
    .watch = ignore_watch,
    .unwatch = ignore_unwatch,
    .name_changed = ignore_name,
    .node_changed = ignore_node,
    .attrs_changed = ignore_node,
    .node_leaving = ignore_node,
};

/* A packet socket hands the reader each piece on its own. */
static json_t *receive(const struct buf *input, bool in_pieces)
{
    struct pieces pieces = pieces_of(input->data, input->length);
    json_t *message = NULL;
    int ends[2];

    require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    while (in_pieces && next_piece(&pieces))
        require(write_all(ends[0], pieces.at, pieces.length) == 0);
    if (!in_pieces)
        require(write_all(ends[0], input->data, input->length) == 0);
    close(ends[0]);
    control_receive(ends[1], &message);
    close(ends[1]);
    return message;
}

static void check_pieces(const struct buf *input)
{
    AUTO_JSON json_t *whole = receive(input, false);
    AUTO_JSON json_t *joined = receive(input, true);

    require(whole ? json_equal(whole, joined) : !joined);
}

/* Nobody reads meanwhile, so what the socket cannot hold is left out. */
static int send_request(const char *line, size_t length, bool *is_whole)
{
    const struct sockaddr_un address = {AF_UNIX, SAMPLE_SESSION "/" CONTROL_NAME};
    int client = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    require(connect(client, (const struct sockaddr *)&address, sizeof address) == 0);
    *is_whole = send(client, line, length, MSG_DONTWAIT) == (ssize_t)length;
    shutdown(client, SHUT_WR);
    return client;
}

/* An object gets an answer, and anything else the end of the connection. */
static void ask(struct daemon *daemon, int listener, const char *line, size_t length)
{
    AUTO_JSON json_t *request = json_loadb(line, length, 0, NULL);
    AUTO_JSON json_t *reply = NULL;
    bool is_whole = false;
    AUTO_CLOSE int client = send_request(line, length, &is_whole);

    control_accept(daemon, listener);
    while (daemon->notifier.unfinished > 0)
        pool_wait_started(&daemon->notifier);
    int r = control_receive(client, &reply);
    require((r == 0) == (is_whole && json_is_object(request)));
    require(!reply || json_object_get(reply, "errno") || json_object_get(reply, "usage") ||
            json_object_get(reply, "failure"));
}

static void serve(struct daemon *daemon, const struct buf *input)
{
    AUTO_CLOSE int listener = control_listen(daemon->overlay->session);
    const char *end = input->data + input->length;

    daemon->overlay->observer = &OBSERVER;
    for (const char *line = input->data, *stop; (stop = memchr(line, '\n', (size_t)(end - line)));
         line = stop + 1)
        ask(daemon, listener, line, (size_t)(stop + 1 - line));
}

/* Whatever was asked, the session that is left on the disk is the one that the daemon had. */
static void check_served(const struct buf *input)
{
    static struct daemon daemon = {.inotify_fd = -1};
    AUTO_SESSION struct session *session = sample_start();
    AUTO_SESSION struct session *stored = NULL;
    AUTO_BUF struct buf description = {0};

    if (daemon.notifier.max_threads == 0)
        require(pool_start(&daemon.notifier, 1) == 0);
    require(overlay_open(session, OVERLAY_WRITE, &daemon.overlay) == 0);
    serve(&daemon, input);
    sample_describe(daemon.overlay, &description);
    overlay_close(&daemon.overlay);

    require(session_open(session->dir, &stored) == 0);
    require(memcmp(stored->limits.max, session->limits.max, sizeof stored->limits.max) == 0);
    sample_require_reopens(session, &description);
}

/* Most mutations are no JSON, and the sample session takes long to make. */
void fuzz_one(const struct buf *input)
{
    AUTO_JSON json_t *first = json_loadb(input->data, strcspn(input->data, "\n"), 0, NULL);

    if (is_small(input))
        check_pieces(input);
    if (first || !is_small(input))
        check_served(input);
}
