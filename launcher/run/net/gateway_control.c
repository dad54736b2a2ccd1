#include "run/net/gateway_control.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/socket.h"

#include <fcntl.h>
#include <stdio.h>

enum {
    TIMEOUT_SECONDS = 30
};

struct reload_answer {
    int result;
    char messages[2048];
};

static int open_sockets_dir(const struct session *session)
{
    return open_beneath(session->dir_fd, GATEWAYS_NAME, O_PATH | O_DIRECTORY, 0);
}

int gateway_control_listen(const struct session *session)
{
    AUTO_FREE char *name = xasprintf("%d", getpid());

    mkdirat(session->dir_fd, GATEWAYS_NAME, 0700);
    AUTO_CLOSE int dir_fd = open_sockets_dir(session);
    return dir_fd < 0 ? dir_fd : socket_listen_in(dir_fd, name, SOCK_SEQPACKET | SOCK_NONBLOCK);
}

void gateway_control_serve(int listener, reload_handler *reload)
{
    AUTO_CLOSE int caller = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct log_capture capture;
    struct ucred peer;

    if (caller < 0 || !socket_peer_is_on_host(caller, &peer))
        return;
    log_capture_begin(&capture);
    struct reload_answer answer = {.result = reload()};
    AUTO_FREE char *messages = log_capture_end(&capture);
    snprintf(answer.messages, sizeof answer.messages, "%s", messages);
    socket_send(caller, &answer, sizeof answer, -1);
}

void gateway_control_remove(const struct session *session)
{
    AUTO_FREE char *name = xasprintf("%d", getpid());
    AUTO_CLOSE int dir_fd = open_sockets_dir(session);

    unlinkat(dir_fd, name, 0);
}

/* Returns 1 if the gateway has reloaded, and 0 if it has ended. */
static int reload_one(const struct session *session, int dir_fd, const char *name)
{
    AUTO_CLOSE int gateway = socket_connect_in(dir_fd, name, SOCK_SEQPACKET);
    AUTO_CLOSE int passed = -1;
    struct reload_answer answer;

    if (gateway == -ECONNREFUSED)
        return 0;
    setsockopt(gateway, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = TIMEOUT_SECONDS},
               sizeof(struct timeval));
    int r = gateway < 0 ? gateway : socket_receive(gateway, &answer, sizeof answer, &passed);
    if (r < 0)
        return fail(r,
                    "the network gateway of session %s gave no answer; it takes hosts only from "
                    "the user who started it, outside any sandbox",
                    session->name);
    answer.messages[sizeof answer.messages - 1] = '\0';
    log_forward(answer.messages);
    return answer.result < 0 ? answer.result : 1;
}

int gateways_reload(const struct session *session)
{
    AUTO_CLOSE int dir_fd = open_sockets_dir(session);
    AUTO_OWNED struct strvec names = {0};
    int count = 0;

    list_dir(session->dir_fd, GATEWAYS_NAME, &names);
    VEC_EACH (const char *, name, &names) {
        int r = reload_one(session, dir_fd, name);
        if (r < 0)
            return r;
        count += r;
    }
    return count;
}
