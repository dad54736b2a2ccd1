#include "run/net/preview_msg.h"

#include "lib/cleanup.h"

#include <sys/socket.h>
#include <sys/un.h>

enum {
    TIMEOUT_SECONDS = 30
};

struct preview_answer {
    int result;
    struct preview_url url;
};

static const struct sockaddr_un GATEWAY = {AF_UNIX, "\0gym-previews"};

int preview_msg_listen(void)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || bind(fd, (const struct sockaddr *)&GATEWAY, sizeof GATEWAY) < 0)
        return negative_errno();
    return take_fd(&fd);
}

void preview_msg_serve(int fd, preview_handler *handle)
{
    struct sockaddr_un caller = {0};
    socklen_t length = sizeof caller;
    struct preview_answer answer = {0};
    uint16_t port;

    /* A caller's path would be looked up on the host, and the answer go to whatever is there. */
    if (recvfrom(fd, &port, sizeof port, MSG_TRUNC, (struct sockaddr *)&caller, &length) !=
            sizeof port ||
        caller.sun_path[0])
        return;
    answer.result = port ? handle(port, &answer.url) : -EINVAL;
    sendto(fd, &answer, sizeof answer, 0, (struct sockaddr *)&caller, length);
}

int preview_msg_ask(uint16_t port, struct preview_url *url)
{
    const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    const struct sockaddr any_abstract_name = {.sa_family = AF_UNIX};
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct preview_answer answer = {.result = -EPROTO};

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) < 0 ||
        bind(fd, &any_abstract_name, sizeof(sa_family_t)) < 0 ||
        connect(fd, (const struct sockaddr *)&GATEWAY, sizeof GATEWAY) < 0 ||
        send(fd, &port, sizeof port, 0) < 0 || recv(fd, &answer, sizeof answer, 0) < 0)
        return negative_errno();
    *url = answer.url;
    url->text[sizeof url->text - 1] = '\0';
    return answer.result;
}
