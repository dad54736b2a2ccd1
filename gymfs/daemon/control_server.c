/* The daemon's end of the control socket, which session/control_client.h describes. */
#include "daemon/project_watch.h"
#include "daemon/reply.h"
#include "daemon/view_snapshot.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/socket.h"
#include "overlay/history/overlay_history.h"
#include "overlay/update/update.h"
#include "overlay/usage.h"
#include "session/control_client.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

/* A client that was stopped half-way must not freeze the view for good. */
enum {
    RECEIVE_TIMEOUT_S = 5,
    MAX_PAUSE_MS = 30 * 1000,
};

/* A reply is queued behind the invalidations, so that the client finds the kernel up to date. */
struct control_reply {
    struct work_item job;
    json_t *reply;
    int client;
    bool waits_for_timeouts;
};

static void wait_for_timeouts(struct work_item *job)
{
    if (CONTAINER_OF(job, struct control_reply, job)->waits_for_timeouts)
        usleep(2 * UNWATCHED_TIMEOUT_MS * 1000);
}

static void send_reply(struct work_item *job)
{
    AUTO_FREE struct control_reply *pending = CONTAINER_OF(job, struct control_reply, job);

    control_send(pending->client, pending->reply);
    json_decref(pending->reply);
    close_fd(&pending->client);
}

static json_t *status_reply(const struct daemon *daemon)
{
    const uint64_t *max = daemon->overlay->session->limits.max;
    bool has_allowance = daemon->overlay->session->limits.has_allowance;
    json_t *usage = json_object();

    json_set_count(usage, "bytes", daemon->overlay->usage.bytes);
    json_set_count(usage, "max_bytes", max[LIMIT_DISK]);
    if (has_allowance)
        json_set_count(usage, "max_ignored_bytes", daemon->allowance);
    /* Until then it decides nothing, and is not worth reading the project's rules for. */
    if (has_allowance && daemon->overlay->usage.bytes > max[LIMIT_DISK])
        json_set_count(usage, "ignored_bytes", usage_bytes_of(daemon->overlay, USAGE_IGNORED));
    json_set_count(usage, "files", daemon->overlay->usage.files);
    json_set_count(usage, "max_files", max[LIMIT_FILES]);
    json_set_count(usage, "max_file_size", max[LIMIT_FILE_SIZE]);
    return allocated(json_pack("{sisoso}", "pid", getpid(), "usage", usage, "requests",
                               request_stats_to_json(&daemon->stats)));
}

static json_t *errno_reply(int r)
{
    return allocated(json_pack("{si}", "errno", -r));
}

static bool is_op(const json_t *request, const char *op)
{
    const char *asked = json_string_value(json_object_get(request, "op"));

    return asked && strcmp(asked, op) == 0;
}

static int update(struct daemon *daemon, const json_t *json)
{
    AUTO_UPDATE_STORAGE struct update_storage storage = {0};
    AUTO_OWNED struct strvec paths = {0};
    struct update_request request;
    int r = update_from_json(json, &storage, &request);

    if (r < 0)
        return r;
    bool may_show = request.op != UPDATE_PRE_MERGE && request.op != UPDATE_REFRESH_STAT;
    for (size_t i = 0; may_show && i < request.count; i++) {
        if (request.steps[i].path &&
            (!*request.steps[i].path || path_is_safe(request.steps[i].path)))
            vec_push(&paths, xstrdup(request.steps[i].path));
        if (request.steps[i].moved_to && path_is_safe(request.steps[i].moved_to))
            vec_push(&paths, xstrdup(request.steps[i].moved_to));
    }
    struct view_snapshot before = view_snapshot_take(daemon, &paths);
    r = overlay_update(daemon->overlay, &request);
    view_snapshot_raise(&before);
    return r;
}

static void watch_rewind(void *context, const struct strvec *paths)
{
    struct view_snapshot *before = context;

    if (paths)
        *before = view_snapshot_take(before->daemon, paths);
    else
        view_snapshot_raise(before);
}

static json_t *run_request(struct daemon *daemon, const json_t *request)
{
    struct rewind_watcher watcher = {watch_rewind, &(struct view_snapshot){.daemon = daemon}};
    json_t *reply = history_serve(daemon->overlay, request, &watcher);

    if (reply)
        return reply;
    if (is_op(request, "status"))
        return status_reply(daemon);
    if (is_op(request, "amend"))
        return errno_reply(update(daemon, request));
    if (is_op(request, "limit"))
        return errno_reply(session_take_limits(daemon->overlay->session, request));
    if (is_op(request, "barrier"))
        return allocated(json_pack("{sisI}", "errno", 0, "writes",
                                   (json_int_t)history_activity(daemon->overlay)));
    return errno_reply(-EOPNOTSUPP);
}

/* A refused client's request is not read, so a sandbox cannot stall the view with one. */
static bool check_peer(int client)
{
    unsigned seq = io_error_seq();
    struct ucred peer;

    if (socket_peer_is_on_host(client, &peer))
        return true;
    AUTO_JSON json_t *refusal = errno_reply(io_error_since(seq) ?: -EKEYREJECTED);
    control_send(client, refusal);
    return false;
}

/* A client that gave up while the daemon was suspended counts on nothing having been done. */
static bool has_hung_up(int client)
{
    return poll(&(struct pollfd){.fd = client}, 1, 0) > 0;
}

void control_accept(struct daemon *daemon, int listener)
{
    const struct timeval timeout = {.tv_sec = RECEIVE_TIMEOUT_S};
    AUTO_CLOSE int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    AUTO_JSON json_t *request = NULL;

    if (client < 0 || !check_peer(client) ||
        setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) < 0 ||
        control_receive(client, &request) < 0 || has_hung_up(client))
        return;
    watch_drain(daemon);
    if (watch_needs_checks(daemon))
        watch_check_project(daemon);
    backups_finish(daemon->overlay);
    if (is_op(request, "pause")) {
        AUTO_JSON json_t *reply = errno_reply(0);
        if (control_send(client, reply) == 0)
            poll(&(struct pollfd){.fd = client, .events = POLLIN}, 1, MAX_PAUSE_MS);
        return;
    }
    if (is_op(request, "raise")) {
        AUTO_JSON json_t *reply = allocated(json_pack("{si}", "pid", getpid()));
        if (control_send(client, reply) == 0)
            view_events_add_raiser(daemon, take_fd(&client));
        return;
    }
    json_t *reply = run_request(daemon, request);
    struct control_reply *pending =
        NEW(struct control_reply, {.run = wait_for_timeouts, .done = send_reply}, reply,
            take_fd(&client), daemon->lacks_watches);
    pool_submit(&daemon->notifier, &pending->job);
}
