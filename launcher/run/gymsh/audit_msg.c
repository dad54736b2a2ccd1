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

int audit_msg_send(int dir_fd, const struct audit_msg *report)
{
    AUTO_CLOSE int fd = socket_connect_in(dir_fd, SOCKET_NAME, SOCK_SEQPACKET);
    int r = fd < 0 ? fd : socket_send(fd, report, sizeof *report, -1);

    return r < 0 ? r : take_fd(&fd);
}

void audit_msg_await(int connection, int ms)
{
    while (poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, ms) < 0 && errno == EINTR)
        continue;
}

int audit_msg_receive(int connection, struct audit_msg *report)
{
    ssize_t length = recv(connection, report, sizeof *report, MSG_DONTWAIT | MSG_TRUNC);

    if (length < 0)
        return negative_errno();
    if (length != sizeof *report || report->kind > AUDIT_TIMEOUT)
        return -EPROTO;
    report->rule[sizeof report->rule - 1] = '\0';
    report->reason[sizeof report->reason - 1] = '\0';
    report->command[sizeof report->command - 1] = '\0';
    return 0;
}
