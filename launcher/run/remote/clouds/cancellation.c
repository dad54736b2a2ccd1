#include "run/remote/clouds/cancellation.h"

#include "lib/log.h"

#include <poll.h>
#include <sys/eventfd.h>

int cancellation_init(struct cancellation *cancellation)
{
    cancellation->fd = checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    return cancellation->fd < 0 ? fail_errno(cancellation->fd, "cannot make an eventfd") : 0;
}

void cancellation_clear(struct cancellation *cancellation)
{
    close_fd(&cancellation->fd);
}

void cancellation_request(const struct cancellation *cancellation)
{
    eventfd_write(cancellation->fd, 1);
}

int cancellation_fd(const struct cancellation *cancellation)
{
    return cancellation ? cancellation->fd : -1;
}

int cancellation_wait(const struct cancellation *cancellation, int ms)
{
    struct pollfd request = {.fd = cancellation_fd(cancellation), .events = POLLIN};

    return poll(&request, 1, ms) > 0 ? -ECANCELED : 0;
}
