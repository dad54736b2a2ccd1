#include "run/remote/server/leases.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/net/gateway_control.h"
#include "run/remote/remote_lease.h"
#include "run/remote/remote_msg.h"
#include "run/remote/server/remote_hosts.h"
#include "run/remote/server/remote_ports.h"
#include "run/remote/server/script_run.h"
#include "run/remote/server/threads.h"

#include <poll.h>
#include <sys/socket.h>

struct lease {
    int client;
    bool has_failed;
};

DEFINE_VEC(lease_vec, struct lease);

static struct {
    pthread_mutex_t lock;
    struct lease_vec held;
    const struct session *session;
    json_t *settings; /* the request of the first lease */
    bool is_ending;
} leases = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int apply_hosts(const json_t *settings)
{
    struct cloud_network network = {.is_open = json_is_true(json_object_get(settings, "is_open"))};

    if (!network.is_open)
        remote_hosts_list(json_object_get(settings, "hosts"), leases.session, &network.hosts);
    int r = remote_sandbox_set_network(&network);
    vec_free_items(&network.hosts);
    return r;
}

int leases_reload_hosts(void)
{
    pthread_mutex_lock(&leases.lock);
    const json_t *settings = leases.settings;
    pthread_mutex_unlock(&leases.lock);
    return settings ? apply_hosts(settings) : 0;
}

static int begin(const json_t *request, const struct session *session)
{
    json_t *settings = allocated(json_deep_copy(request));
    const struct cloud *cloud = cloud_named(json_string_at(settings, "cloud") ?: "");

    leases.session = session;
    int r = cloud ? remote_sandbox_begin(&(struct remote_settings){
                        session, cloud, json_string_at(settings, "image")})
                  : fail(-EINVAL, "gym-remote does not know this mode; install it with gym");
    r = r ?: apply_hosts(settings);
    if (r == 0)
        leases.settings = settings;
    else
        json_decref(settings);
    return r;
}

static _Noreturn void exit_server(void)
{
    if (leases.session)
        gateway_control_remove(leases.session);
    /* The next gym may start its own as soon as the lease's connection closes. */
    close(REMOTE_LOCK_FD);
    _exit(EXIT_SUCCESS);
}

void leases_exit_if_none(void)
{
    HOLD(&leases.lock);
    if (leases.held.count == 0 && !leases.is_ending)
        exit_server();
}

/* Returns whether the lease counts. One that comes too late just finds its connection closed. */
static bool take(struct lease *lease, const json_t *request, const struct session *session,
                 struct remote_port_vec *ports)
{
    HOLD(&leases.lock);
    if (leases.is_ending)
        return false;
    int r = leases.settings ? 0 : begin(request, session);
    r = r ?: remote_ports_publish(json_object_get(request, "published"), ports);
    if (r == 0)
        vec_push(&leases.held, lease);
    AUTO_JSON json_t *fields = allocated(json_pack(
        "{sb}", "needs_fetch", r == 0 && leases.held.count == 1 && remote_sandbox_may_have_work()));
    remote_msg_send_result(lease->client, r, fields);
    if (leases.held.count == 0)
        exit_server();
    return r == 0;
}

bool leases_end_runs(const char *messages)
{
    HOLD(&leases.lock);
    VEC_EACH (struct lease *, lease, &leases.held) {
        if (!lease->has_failed)
            remote_msg_send(lease->client, MSG_NOTICE, messages, strlen(messages));
        lease->has_failed = true;
    }
    return leases.held.count > 0;
}

/* Returns whether it was the last. */
static bool give_up(struct lease *lease)
{
    HOLD(&leases.lock);
    vec_remove(&leases.held, lease);
    leases.is_ending = leases.held.count == 0;
    return leases.is_ending;
}

/* `client` is -1, or a gym that speaks again if the user will not wait any longer. */
static int fetch_last_changes(int transfer, int client)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "fetch"));
    struct remote_sandbox *sandbox = remote_sandbox_current();
    struct pollfd waiting[] = {{transfer, POLLIN, 0}, {client, POLLIN, 0}};

    if (sandbox) {
        struct log_capture capture;
        log_capture_begin(&capture);
        scripts_kill_all(sandbox);
        free(log_capture_end(&capture));
    }
    remote_msg_send_json(transfer, MSG_REQUEST, request);
    while (poll(waiting, LENGTH(waiting), -1) > 0 && !waiting[0].revents) {
        char byte;
        if (recv(client, &byte, 1, 0) > 0)
            return -EINTR;
        waiting[1].fd = -1;
    }
    return remote_msg_await_result(transfer, "gym-transfer", NULL);
}

static int end_session(int transfer, int client)
{
    if (client < 0)
        remote_sandbox_note_state(REMOTE_ENDING);
    int r = remote_sandbox_may_have_work() ? fetch_last_changes(transfer, client) : 0;
    close(transfer);
    return remote_sandbox_end(r < 0);
}

void lease_serve(int client, const json_t *request, const struct session *session, int transfer)
{
    AUTO(remote_ports_close) struct remote_port_vec ports = {0};
    AUTO_REMOTE_MSG struct remote_msg msg = {0};
    struct lease lease = {.client = client};

    if (!take(&lease, request, session, &ports))
        return;
    bool has_left = remote_msg_receive(client, &msg) == 0;
    remote_ports_close(&ports);
    bool is_last = give_up(&lease);
    int r = is_last ? end_session(transfer, has_left ? client : -1) : 0;
    if (is_last)
        gateway_control_remove(session);
    remote_msg_send_result(client, lease.has_failed ? -EIO : r, NULL);
    if (is_last)
        exit_server();
}
