#include "run/keys/key_proxy.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "session/control_client.h"

#include <fcntl.h>
#include <poll.h>

enum {
    TIMEOUT_MS = 10 * 1000,
    LEAVE_TIMEOUT_MS = 2000,
    RETRY_MS = 5,
};

static bool any_is_used(const struct credential_vec *credentials)
{
    VEC_EACH (const struct credential *, credential, credentials) {
        if (credential->uses.count > 0)
            return true;
    }
    return false;
}

/* Returns 1 if it has started the key proxy, and 0 if another is running. Logs its failures. */
static int start_unless_running(const struct session *session, int errors)
{
    AUTO_CLOSE int lock = open_beneath(session->dir_fd, KEYS_LOCK_NAME, O_RDWR | O_CREAT, 0600);
    AUTO_FREE char *program = NULL;
    int r = lock < 0 ? lock : lock_try(lock);

    if (r == -EWOULDBLOCK)
        return 0;
    if (r < 0)
        return fail_errno(r, "cannot lock %s/" KEYS_LOCK_NAME, session->dir);
    r = program_beside("gym-keys", &program);
    if (r < 0)
        return r;
    AUTO_CLOSE int listener = socket_listen_in(session->dir_fd, KEYS_NAME, SOCK_STREAM);
    if (listener < 0)
        return fail_errno(listener, "cannot make a socket in %s", session->dir);
    /* It outlives gym's wait for its own children, because commands that join may still need it. */
    pid_t pid = process_start(&(struct spawn_options){
        .argv = WORDS(program, "serve", session->dir),
        .dir = "/",
        .fds = {-1, -1, errors, listener, lock},
        .extra_fds = 2,
        .detached = true,
    });
    return pid < 0 ? fail_errno(pid, "cannot start %s", program) : 1;
}

static int try_register(const struct session *session, const json_t *request, char **certificate)
{
    AUTO_CLOSE int fd = socket_connect_in(session->dir_fd, KEYS_NAME, SOCK_STREAM);
    AUTO_JSON json_t *reply = NULL;

    if (fd < 0)
        return fd;
    int r = control_send(fd, request) ?: control_receive(fd, &reply);
    if (r < 0)
        return r;
    *certificate = json_get_text(reply, "certificate");
    return *certificate ? take_fd(&fd) : -EPROTO;
}

static int report_failure(int error, int errors)
{
    AUTO_BUF struct buf messages = {0};

    if (read_back(errors, &messages) == 0 && messages.length > 0)
        log_forward(messages.data);
    return fail_errno(error, "gym-keys, which keeps the keys out of the sandbox, does not answer");
}

int key_proxy_register(const struct session *session, const struct credential_vec *credentials,
                       char **certificate)
{
    AUTO_JSON json_t *request = allocated(
        json_pack("{ss so}", "op", "register", "credentials", credentials_to_json(credentials)));

    if (!any_is_used(credentials)) {
        int fd = try_register(session, request, certificate);
        return fd < 0 ? -ENOENT : fd;
    }
    AUTO_CLOSE int errors = memory_file(NULL, 0);
    /* A key proxy that another command has started may be just about to listen, or to exit. */
    for (int64_t deadline = monotonic_ms() + TIMEOUT_MS;; usleep(RETRY_MS * 1000)) {
        int started = start_unless_running(session, errors);
        if (started < 0)
            return started == -ENOENT ? -ENOEXEC : started;
        int fd = try_register(session, request, certificate);
        if (fd >= 0)
            return fd;
        if (started || monotonic_ms() > deadline)
            return report_failure(fd, errors);
    }
}

void key_proxy_leave(int *connection)
{
    /* Unlike close(), this tells even if a child of gym's has inherited the descriptor. */
    if (*connection >= 0 && shutdown(*connection, SHUT_WR) == 0)
        poll(&(struct pollfd){.fd = *connection, .events = POLLIN}, 1, LEAVE_TIMEOUT_MS);
    close_fd(connection);
}
