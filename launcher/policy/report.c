#include "policy/report.h"

#include "base/file.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

void report_set(char *field, size_t size, const char *text)
{
    static const char ellipsis[] = "...";
    size_t length = strnlen(text, size);
    bool fits = length < size;

    if (!fits)
        length = size - sizeof ellipsis;
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    snprintf(field, size, "%.*s%s", (int)length, text, fits ? "" : ellipsis);
}

/* The folder's own path may be too long for a socket's address. */
static struct sockaddr_un address_in(int dir_fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "%s/" SOCKET_NAME, fd_path(dir_fd).text);
    return address;
}

int report_listen(int dir_fd)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = address_in(dir_fd);
    bool listens = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                   listen(fd, SOMAXCONN) == 0;

    return listens ? take_fd(&fd) : negative_errno();
}

int report_send(int dir_fd, const struct report *report)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = address_in(dir_fd);
    bool is_sent = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                   send(fd, report, sizeof *report, MSG_NOSIGNAL) >= 0;

    return is_sent ? take_fd(&fd) : negative_errno();
}

void report_await(int connection, int ms)
{
    while (poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, ms) < 0 && errno == EINTR)
        continue;
}

int report_receive(int connection, struct report *report)
{
    ssize_t length = recv(connection, report, sizeof *report, MSG_DONTWAIT | MSG_TRUNC);

    if (length < 0)
        return negative_errno();
    if (length != sizeof *report || report->kind > REPORT_TIMEOUT)
        return -EPROTO;
    report->rule[sizeof report->rule - 1] = '\0';
    report->reason[sizeof report->reason - 1] = '\0';
    report->command[sizeof report->command - 1] = '\0';
    return 0;
}
