#include "run/remote/transfer/notices.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "run/remote/remote_msg.h"

#include <poll.h>
#include <stdarg.h>

enum {
    MAX_PATH_NOTICES = 20,
    MAX_BACKLOG = 32 << 10,
};

static int client_fd = -1;
static struct buf backlog;

static bool try_send(const char *bytes, size_t length)
{
    struct pollfd client = {client_fd, POLLOUT, 0};

    return poll(&client, 1, 0) == 1 && remote_msg_send(client_fd, MSG_NOTICE, bytes, length) == 0;
}

/* A failure that repeats while no client listens is kept once. */
static ssize_t send_or_keep(UNUSED void *cookie, const char *bytes, size_t length)
{
    if (!try_send(bytes, length) && backlog.length < MAX_BACKLOG &&
        !(backlog.data && memmem(backlog.data, backlog.length, bytes, length)))
        buf_add(&backlog, bytes, length);
    return (ssize_t)length;
}

void notices_open(void)
{
    FILE *sink = allocated(fopencookie(NULL, "w", (cookie_io_functions_t){.write = send_or_keep}));

    setlinebuf(sink);
    log_set_sink(sink);
}

void notices_send_to(int fd)
{
    client_fd = fd;
    if (backlog.length > 0 && try_send(backlog.data, backlog.length))
        buf_clear(&backlog);
}

void notices_send_passing(const char *text)
{
    try_send(text, strlen(text));
}

void notice_path(struct transfer *transfer, const char *path, const char *format, ...)
{
    AUTO_FREE char *message = NULL;
    va_list args;

    if (transfer->notices++ >= MAX_PATH_NOTICES)
        return;
    AUTO_FREE char *shown = quote_name(path);
    va_start(args, format);
    int length = vasprintf(&message, format, args);
    va_end(args);
    log_error("%s %s", shown, length < 0 ? "" : message);
}

void notice_not_sent(struct transfer *transfer, struct record *record, const char *reason)
{
    if (!record->is_told)
        notice_path(transfer, record->path, "does not go up to the remote sandbox: %s", reason);
    record->is_told = true;
}

void notices_sum_up(struct transfer *transfer)
{
    if (transfer->notices > MAX_PATH_NOTICES) {
        unsigned more = transfer->notices - MAX_PATH_NOTICES;
        log_error("... and %u more such notice%s", more, plural(more));
    }
    transfer->notices = 0;
}
