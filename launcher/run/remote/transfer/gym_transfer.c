/* gym-transfer: serves the requests of transfer_client.h, one at a time. */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "run/remote/transfer/fetch.h"
#include "run/remote/transfer/notices.h"
#include "run/remote/transfer/upload.h"
#include "run/spec/spec.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    MAX_ATTEMPTS = 4,
    FETCH_SHARE = 10, /* fetches that nobody asked for take one part in this many of the time */
};

#define TYPED_INTERVAL (2 * SECOND)
#define COMMAND_INTERVAL (10 * SECOND)

struct transfer_client {
    int fd;
    bool is_running; /* it stands for a command */
    bool is_typed;
    uint64_t upload; /* the one after which that started */
};

DEFINE_VEC(transfer_client_vec, struct transfer_client);

struct transfer_server {
    struct transfer transfer;
    struct strvec credentials;
    struct transfer_client_vec clients; /* the first is the channel */
    int64_t quiet_since;                /* the end of the last fetch, or a command's start */
    int64_t fetch_time;                 /* how long that took */
};

static void find_newest_command(struct transfer_server *server)
{
    uint64_t *newest = &server->transfer.newest_command;

    *newest = 0;
    VEC_EACH (const struct transfer_client *, client, &server->clients) {
        if (client->is_running && !client->is_typed)
            *newest = MAX(*newest, client->upload);
    }
}

static int forget_sandbox(struct transfer *transfer)
{
    transfer->remote = (struct remote_tree){0};
    return records_reset(&transfer->records, NULL);
}

static int explain_failure(int r)
{
    if (r == -EAGAIN)
        return fail(-EIO, "the connection to the remote sandbox keeps breaking; try again");
    if (r == -ESTALE)
        return fail(-EIO, "each new remote sandbox is gone before it can be used; try again");
    if (r == -ENOENT || r == -EBUSY)
        return fail(-EIO, "the remote project keeps changing under the transfer; try again");
    return r;
}

static int fetch(struct transfer_server *server, enum fetch_kind kind)
{
    struct transfer *transfer = &server->transfer;
    int64_t started = monotonic_ns();
    int r = transfer->records.sandbox ? -EAGAIN : 0;

    find_newest_command(server);
    for (int i = 0; (r == -EAGAIN || r == -ENOENT) && i < MAX_ATTEMPTS; i++)
        r = fetch_changes(transfer, kind);
    if (r == -ESTALE) {
        log_warning("the remote sandbox has expired. What had not been fetched from it is lost, as "
                    "are its dependency and build folders; the next command gets a new one");
        r = forget_sandbox(transfer);
    }
    if (r == -ENOSPC)
        log_error("cannot fetch, since a disk is full");
    notices_sum_up(transfer);
    server->quiet_since = monotonic_ns();
    server->fetch_time = server->quiet_since - started;
    return explain_failure(r);
}

static int upload(struct transfer_server *server, const struct upload_request *request)
{
    struct transfer *transfer = &server->transfer;
    int r = -EAGAIN;

    find_newest_command(server);
    for (int i = 0; (r == -EAGAIN || r == -ESTALE || r == -ENOENT) && i < MAX_ATTEMPTS; i++) {
        if (request->only_if_made && !transfer->records.sandbox)
            return 0;
        r = upload_changes(transfer, request);
        /* The broken script may have done its work. */
        transfer->remote.is_listed &= r == 0;
        if (r != -ESTALE)
            continue;
        log_warning("the remote sandbox has expired, so a new one is made from the session. Its "
                    "processes and its dependency and build folders are gone");
        r = forget_sandbox(transfer) ?: r;
    }
    notices_sum_up(transfer);
    return explain_failure(r);
}

static bool is_set(const json_t *request, const char *key)
{
    return json_is_true(json_object_get(request, key));
}

static bool has_commands(const struct transfer_server *server)
{
    VEC_EACH (const struct transfer_client *, client, &server->clients) {
        if (client->is_running)
            return true;
    }
    return false;
}

static int serve_upload(struct transfer_server *server, struct transfer_client *client,
                        const json_t *fields, json_t *result)
{
    const struct upload_request request = {
        is_set(fields, "verifies"), is_set(fields, "only_if_made"),
        is_set(fields, "is_typed"), is_set(fields, "shows_progress"),
        is_set(fields, "redraws"),
    };
    int r = upload(server, &request);

    if (r < 0 || !server->transfer.records.sandbox)
        return r;
    json_set_text(result, "sandbox", server->transfer.records.sandbox);
    if (!has_commands(server))
        server->quiet_since = monotonic_ns();
    client->is_running = true;
    client->is_typed = request.is_typed;
    client->upload = server->transfer.uploads;
    return 0;
}

/* Returns a negative errno if the client is to be dropped. */
static int serve(struct transfer_server *server, struct transfer_client *client)
{
    AUTO_REMOTE_MSG struct remote_msg msg = {0};
    int r = remote_msg_receive(client->fd, &msg);
    AUTO_JSON json_t *request = r == 0 && msg.kind == MSG_REQUEST ? remote_msg_json(&msg) : NULL;
    AUTO_JSON json_t *result = allocated(json_object());
    const char *op = json_string_at(request, "op");

    if (!op)
        return -EPIPE;
    notices_send_to(is_set(request, "keeps_notices") ? -1 : client->fd);
    if (strcmp(op, "upload") == 0) {
        r = serve_upload(server, client, request, result);
    } else if (strcmp(op, "fetch") == 0) {
        r = fetch(server, client->fd == TRANSFER_CHANNEL_FD ? FETCH_LAST : FETCH_ASKED);
        client->is_running = false;
    } else {
        r = fail(-EINVAL, "gym-transfer knows no such request");
    }
    notices_send_to(-1);
    return remote_msg_send_result(client->fd, r, result);
}

static void drop(struct transfer_server *server, struct transfer_client *client)
{
    if (client->is_running)
        fetch(server, FETCH_ASKED);
    vec_remove(&server->clients, client);
    close(client->fd);
    free(client);
}

/* Its socket does not block, so a client that sends half a request or reads nothing is dropped. */
static void accept_client(struct transfer_server *server)
{
    int fd = accept4(TRANSFER_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd >= 0)
        vec_push(&server->clients, NEW(struct transfer_client, .fd = fd));
}

/* In milliseconds, as poll() takes it. */
static int time_to_next_fetch(const struct transfer_server *server)
{
    int64_t interval = COMMAND_INTERVAL;

    if (!has_commands(server))
        return -1;
    VEC_EACH (const struct transfer_client *, client, &server->clients) {
        if (client->is_running && client->is_typed)
            interval = TYPED_INTERVAL;
    }
    interval = MAX(interval, server->fetch_time * (FETCH_SHARE - 1));
    return (int)(MAX(server->quiet_since + interval - monotonic_ns(), 0) / MILLISECOND);
}

/* Returns false once the channel has closed. */
static bool serve_ready(struct transfer_server *server)
{
    size_t count = server->clients.count;
    AUTO_FREE struct pollfd *fds = xreallocarray(NULL, count + 1, sizeof *fds);

    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){server->clients.items[i]->fd, POLLIN, 0};
    fds[count] = (struct pollfd){TRANSFER_LISTENER_FD, POLLIN, 0};
    if (poll(fds, count + 1, time_to_next_fetch(server)) == 0)
        fetch(server, FETCH_UNASKED);
    for (size_t i = count; i-- > 0;) {
        if (!fds[i].revents || serve(server, server->clients.items[i]) == 0)
            continue;
        if (i == 0)
            return false;
        drop(server, server->clients.items[i]);
    }
    if (fds[count].revents)
        accept_client(server);
    return true;
}

static void add_patterns(struct patterns *patterns, const json_t *lists, const char *key)
{
    JSON_EACH (line, json_object_get(lists, key))
        patterns_add(patterns, json_string_value(line) ?: "");
}

static int read_settings(struct transfer_server *server)
{
    struct transfer *transfer = &server->transfer;
    AUTO_JSON json_t *settings = json_loadf(stdin, 0, NULL);
    const json_t *lists = json_object_get(settings, "patterns");

    transfer->project = json_get_text(settings, "project");
    if (!transfer->project)
        return fail(-EINVAL, "gym-transfer is started by gym, and not by hand");
    transfer->is_read_only = is_set(settings, "read_only");
    transfer->view_trees.project = transfer->project;
    add_patterns(&transfer->large, lists, "large");
    add_patterns(&transfer->secrets.hide, lists, "hide");
    add_patterns(&transfer->secrets.hide_key, lists, "hide_key");
    add_patterns(&transfer->secrets.show, lists, "show");
    JSON_EACH (line, json_object_get(lists, "hide_content"))
        vec_push(&server->credentials, xstrdup(json_string_value(line) ?: ""));
    transfer->secrets.credentials.lines = &server->credentials;
    return 0;
}

static int open_transfer(struct transfer *transfer)
{
    struct stat st;

    transfer->project_fd = open(transfer->project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (transfer->project_fd < 0 || fstat(transfer->project_fd, &st) < 0)
        return fail_errno(negative_errno(), "cannot open the project for the transfer");
    transfer->device = st.st_dev;
    transfer->umask = umask(0);
    umask(transfer->umask);
    transfer->sockets_fd = open(SANDBOX_GYM_DIR, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (transfer->sockets_fd < 0)
        return fail_errno(negative_errno(), "cannot open %s", SANDBOX_GYM_DIR);
    int r = records_load(&transfer->records, TRANSFER_STATE_FD);
    return r < 0 ? fail_errno(r, "cannot read what the remote sandbox has from the session") : 0;
}

int main(void)
{
    static struct transfer_server server;
    static char name[] = "gym";

    prctl(PR_SET_DUMPABLE, 0);
    for (int fd = TRANSFER_LISTENER_FD; fd <= TRANSFER_STATE_FD; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    /* Its messages show among those of the agent's commands, where gym speaks with one name. */
    program_invocation_short_name = name;
    signal(SIGPIPE, SIG_IGN);
    if (process_sanitize() < 0 || read_settings(&server) < 0 || open_transfer(&server.transfer) < 0)
        return EXIT_FAILURE;
    process_raise_fd_limit();
    notices_open();
    vec_push(&server.clients, NEW(struct transfer_client, .fd = TRANSFER_CHANNEL_FD));
    while (serve_ready(&server)) {
        /* As the first process of its namespace, it inherits whatever git leaves behind. */
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
    return EXIT_SUCCESS;
}
