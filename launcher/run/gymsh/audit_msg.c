#include "run/gymsh/audit_msg.h"

#include "lib/quote.h"
#include "lib/socket.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

void audit_msg_set(char *field, size_t size, const char *text)
{
    static const char ellipsis[] = "...";
    bool fits = strnlen(text, size) < size;
    size_t length = utf8_prefix(text, fits ? size : size - sizeof ellipsis);

    snprintf(field, size, "%.*s%s", (int)length, text, fits ? "" : ellipsis);
}

int audit_msg_send(int dir_fd, const struct audit_msg *msg)
{
    AUTO_CLOSE int fd = socket_connect_in(dir_fd, SOCKET_NAME, SOCK_SEQPACKET);

    if (fd < 0)
        return fd;
    int r = socket_send(fd, msg, sizeof *msg, -1);
    return r < 0 ? r : take_fd(&fd);
}

void audit_msg_await(int connection, int ms)
{
    while (poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, ms) < 0 && errno == EINTR)
        continue;
}

int audit_msg_receive(int connection, struct audit_msg *msg)
{
    ssize_t length = recv(connection, msg, sizeof *msg, MSG_DONTWAIT | MSG_TRUNC);

    if (length < 0)
        return negative_errno();
    if (length != sizeof *msg || msg->kind > AUDIT_END)
        return -EPROTO;
    msg->rule[sizeof msg->rule - 1] = '\0';
    msg->reason[sizeof msg->reason - 1] = '\0';
    msg->command[sizeof msg->command - 1] = '\0';
    return 0;
}
