#include "daemon/control_server.h"

#include "daemon/reply.h"
#include "daemon/watch.h"
#include "lib/alloc.h"
#include "lib/socket.h"
#include "overlay/overlay.h"
#include "overlay/update/update.h"
#include "session/control_client.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

/* A client that was stopped half-way must not freeze the view for good. */
enum {
    RECEIVE_TIMEOUT_S = 5,
    LONGEST_PAUSE_MS = 30 * 1000,
};

/* Queued behind the notices, so that the client finds the kernel up to date. */
struct answer {
    struct work_item job;
    json_t *reply;
    int client;
    bool outwaits_timeouts;
};

static void pass_barrier(struct work_item *job)
{
    if (CONTAINER_OF(job, struct answer, job)->outwaits_timeouts)
        usleep(2 * UNWATCHED_TIMEOUT_MS * 1000);
}

static void send_answer(struct work_item *job)
{
    AUTO_FREE struct answer *answer = CONTAINER_OF(job, struct answer, job);

    control_send(answer->client, answer->reply);
    json_decref(answer->reply);
    close_fd(&answer->client);
}

static void answer_after_notices(struct daemon *daemon, int client, json_t *reply)
{
    struct answer *answer = xzalloc(sizeof *answer);

    *answer = (struct answer){
        .job = {.run = pass_barrier, .done = send_answer},
        .reply = reply,
        .client = client,
        .outwaits_timeouts = daemon->lacks_watches,
    };
    pool_submit(&daemon->notifier, &answer->job);
}

static json_t *status(const struct daemon *daemon)
{
    const uint64_t *max = daemon->overlay->session->limits.max;
    json_t *usage = json_object();

    json_set_count(usage, "bytes", daemon->overlay->usage.bytes);
    json_set_count(usage, "max_bytes", max[LIMIT_DISK]);
    json_set_count(usage, "files", daemon->overlay->usage.files);
    json_set_count(usage, "max_files", max[LIMIT_FILES]);
    json_set_count(usage, "max_file_size", max[LIMIT_FILE_SIZE]);
    return allocated(json_pack("{sisoso}", "pid", getpid(), "usage", usage, "requests",
                               request_stats_to_json(&daemon->counts)));
}

static json_t *outcome(int r)
{
    return allocated(json_pack("{si}", "errno", -r));
}

static void pause_for(int client)
{
    AUTO_JSON json_t *reply = outcome(0);

    if (control_send(client, reply) == 0)
        poll(&(struct pollfd){.fd = client, .events = POLLIN}, 1, LONGEST_PAUSE_MS);
}

static bool asks_for(const json_t *request, const char *op)
{
    const char *asked = json_string_value(json_object_get(request, "op"));

    return asked && strcmp(asked, op) == 0;
}

static json_t *carry_out(struct daemon *daemon, const json_t *request)
{
    if (asks_for(request, "status"))
        return status(daemon);
    if (asks_for(request, "amend"))
        return outcome(overlay_update(daemon->overlay, request));
    if (asks_for(request, "limit"))
        return outcome(session_take_limits(daemon->overlay->session, request));
    return outcome(asks_for(request, "barrier") ? 0 : -EOPNOTSUPP);
}

/* Its request is not read, so a sandbox cannot hold the view up with one either. */
static bool admit(int client)
{
    unsigned mark = io_error_seq();
    struct ucred peer;

    if (socket_peer_is_on_host(client, &peer))
        return true;
    AUTO_JSON json_t *refusal = outcome(io_error_since(mark) ?: -EKEYREJECTED);
    control_send(client, refusal);
    return false;
}

/* It has given up while the daemon was suspended, and counts on nothing having been done. */
static bool has_hung_up(int client)
{
    return poll(&(struct pollfd){.fd = client}, 1, 0) > 0;
}

void control_accept(struct daemon *daemon, int listener)
{
    const struct timeval timeout = {.tv_sec = RECEIVE_TIMEOUT_S};
    AUTO_CLOSE int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    AUTO_JSON json_t *request = NULL;

    if (client < 0 || !admit(client) ||
        setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) < 0 ||
        control_receive(client, &request) < 0 || has_hung_up(client))
        return;
    watch_drain(daemon);
    if (watch_needs_checks(daemon))
        watch_check_project(daemon);
    backups_finish(daemon->overlay);
    if (asks_for(request, "pause"))
        pause_for(client);
    else
        answer_after_notices(daemon, take_fd(&client), carry_out(daemon, request));
}
