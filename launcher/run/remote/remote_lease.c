#include "run/remote/remote_lease.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/socket.h"
#include "run/remote/remote_msg.h"
#include "session/remote_record.h"

#include <fcntl.h>
#include <poll.h>

enum {
    /* One that is ending may have a last fetch to finish. */
    TIMEOUT_MS = 120 * 1000,
    RETRY_MS = 20,
    SIGNAL_CHECK_MS = 100,
};

static json_t *describe(const char *cloud, const char *image, const struct sandbox_spec *spec)
{
    json_t *hosts = allocated(json_array());
    json_t *published = allocated(json_array());

    VEC_EACH (const char *, entry, &spec->net.entries)
        json_array_append_new(hosts, json_string(entry));
    VEC_EACH (const struct port_map *, port_map, &spec->net.published)
        json_array_append_new(published,
                              json_pack("{si si sb}", "host_port", port_map->host_port, "port",
                                        port_map->port, "is_optional", port_map->is_optional));
    json_t *request =
        allocated(json_pack("{ss ss sb so so}", "op", "lease", "cloud", cloud, "is_open",
                            spec->host_network, "hosts", hosts, "published", published));
    if (image)
        json_set_text(request, "image", image);
    return request;
}

/* Returns 1 if it has started gym-remote, and 0 if another is running. Logs its failures. */
static int start_unless_running(const struct session *session, int dir_fd,
                                struct remote_lease *lease)
{
    AUTO_CLOSE int lock = open_beneath(dir_fd, LOCK_NAME, O_RDWR | O_CREAT, 0600);
    AUTO_FREE char *program = NULL;
    int r = lock < 0 ? lock : lock_try(lock);
    int channel[2];

    if (r == -EWOULDBLOCK)
        return 0;
    if (r == 0 && program_beside("gym-remote", &program) < 0)
        return -ENOEXEC;
    AUTO_CLOSE int leases = r ?: socket_listen_in(dir_fd, LEASE_SOCKET, SOCK_STREAM);
    AUTO_CLOSE int scripts =
        leases < 0 ? leases : socket_listen_in(dir_fd, SCRIPTS_SOCKET, SOCK_STREAM);
    lease->transfer_listener =
        scripts < 0 ? scripts : socket_listen_in(dir_fd, TRANSFER_SOCKET, SOCK_STREAM);
    r = lease->transfer_listener < 0
            ? lease->transfer_listener
            : checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel));
    if (r < 0)
        return fail_errno(r, "cannot make the sockets in %s/" REMOTE_DIR, session->dir);
    AUTO_CLOSE int its_end = channel[0];
    lease->transfer_channel = channel[1];
    pid_t pid = process_start(&(struct spawn_options){
        .argv = WORDS(program, "serve", session->dir),
        .dir = "/",
        .fds = {-1, -1, STDERR_FILENO, leases, scripts, lock, its_end},
        .extra_fds = 4,
        .detached = true,
    });
    return pid < 0 ? fail_errno(pid, "cannot start %s", program) : 1;
}

/* -ECONNREFUSED, unlogged, if no gym-remote has answered. */
static int ask(int dir_fd, const json_t *request, struct remote_lease *lease)
{
    AUTO_CLOSE int fd = socket_connect_in(dir_fd, LEASE_SOCKET, SOCK_STREAM);
    AUTO_JSON json_t *result = NULL;
    char byte;

    if (fd < 0 || remote_msg_send_json(fd, MSG_REQUEST, request) < 0 ||
        recv(fd, &byte, 1, MSG_PEEK) <= 0)
        return -ECONNREFUSED;
    int r = remote_msg_await_result(fd, "gym-remote", &result);
    if (r < 0)
        return -EINVAL;
    lease->needs_fetch = json_is_true(json_object_get(result, "needs_fetch"));
    lease->connection = take_fd(&fd);
    return 0;
}

int remote_lease_take(const struct session *session, const char *cloud, const char *image,
                      const struct sandbox_spec *spec, struct remote_lease *lease)
{
    AUTO_JSON json_t *request = describe(cloud, image, spec);

    mkdirat(session->dir_fd, REMOTE_DIR, 0700);
    AUTO_CLOSE int dir_fd = open_beneath(session->dir_fd, REMOTE_DIR, O_PATH | O_DIRECTORY, 0);
    if (dir_fd < 0)
        return fail_errno(dir_fd, "cannot make %s/" REMOTE_DIR, session->dir);
    for (int64_t deadline = monotonic_ms() + TIMEOUT_MS;; usleep(RETRY_MS * 1000)) {
        int started = start_unless_running(session, dir_fd, lease);
        int r = started < 0 ? started : ask(dir_fd, request, lease);
        if (r != -ECONNREFUSED)
            return r;
        if (started || monotonic_ms() > deadline || signals_waiting())
            return fail(r, "gym-remote, which runs commands in the cloud, does not answer");
    }
}

/* Only a person means this. A closed terminal or a supervisor must not leave a sandbox to bill. */
static bool take_ctrl_c(const sigset_t *interrupt)
{
    return sigtimedwait(interrupt, NULL, &(struct timespec){0}) == SIGINT &&
           !signal_is_ignored(SIGINT);
}

/* After the first Ctrl-C, the next one kills gym, and its helpers finish alone. */
static int await_end(int connection)
{
    struct pollfd answer = {connection, POLLIN, 0};
    AUTO_REMOTE_MSG struct remote_msg msg = {0};
    struct remote_msg_header header;
    const sigset_t interrupt = SIGNAL_SET(SIGINT);
    AUTO_SIGNALS sigset_t before = signals_defer();

    remote_msg_send(connection, MSG_END_INPUT, NULL, 0);
    for (;;) {
        if (take_ctrl_c(&interrupt)) {
            remote_msg_send(connection, MSG_SIGNAL, NULL, 0);
            sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
        }
        if (poll(&answer, 1, SIGNAL_CHECK_MS) == 0)
            continue;
        if (recv(connection, &header, sizeof header, MSG_PEEK | MSG_WAITALL) != sizeof header ||
            header.kind != MSG_NOTICE || remote_msg_receive(connection, &msg) < 0)
            return remote_msg_await_result(connection, "gym-remote", NULL);
        log_forward(msg.body.data);
    }
}

int remote_lease_end(struct remote_lease *lease)
{
    close_fd(&lease->transfer_listener);
    close_fd(&lease->transfer_channel);
    int r = lease->connection < 0 ? 0 : await_end(lease->connection);
    close_fd(&lease->connection);
    return r;
}
