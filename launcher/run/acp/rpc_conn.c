#include "run/acp/rpc_conn.h"

#include <string.h>

enum {
    CHUNK = 64 * 1024,
    MOST_BACKLOG = 4 * FRAME_MOST_BYTES,
};

static void hand_over(struct wire *wire, const char *bytes, size_t length, frame_handler *handle,
                      void *context)
{
    for (struct frame frame; frame_next(&wire->framer, &bytes, &length, &frame);) {
        handle(&frame, context);
        frame_clear(&frame);
    }
}

bool wire_receive(struct wire *wire, frame_handler *handle, void *context)
{
    char chunk[CHUNK];
    ssize_t length = read(wire->input, chunk, sizeof chunk);

    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (length > 0) {
        hand_over(wire, chunk, (size_t)length, handle, context);
        return true;
    }
    /* The last line needs no newline. */
    hand_over(wire, "\n", 1, handle, context);
    close_fd(&wire->input);
    return false;
}

void wire_send(struct wire *wire, json_t *message)
{
    if (wire->output >= 0)
        frame_write(message, &wire->queue);
    json_decref(message);
}

/* Only once half is sent, so that each byte is moved at most once on average. */
static void drop_sent(struct wire *wire)
{
    size_t backlog = wire_backlog(wire);

    if (wire->sent < backlog)
        return;
    memmove(wire->queue.data, wire->queue.data + wire->sent, backlog);
    wire->queue.length = backlog;
    wire->sent = 0;
    if (backlog == 0)
        buf_clear(&wire->queue);
}

void wire_flush(struct wire *wire)
{
    if (wire_backlog(wire) == 0)
        return;
    ssize_t length = write(wire->output, wire->queue.data + wire->sent, wire_backlog(wire));
    if (length >= 0) {
        wire->sent += (size_t)length;
        drop_sent(wire);
    } else if (errno != EAGAIN && errno != EINTR) {
        wire_hang_up(wire);
    }
}

size_t wire_backlog(const struct wire *wire)
{
    return wire->queue.length - wire->sent;
}

bool wire_is_clogged(const struct wire *wire)
{
    return wire_backlog(wire) > MOST_BACKLOG;
}

void wire_hang_up(struct wire *wire)
{
    close_fd(&wire->output);
    buf_clear(&wire->queue);
    wire->sent = 0;
}

void wire_clear(struct wire *wire)
{
    wire_hang_up(wire);
    close_fd(&wire->input);
    buf_clear(&wire->framer.line);
}
