#include "run/acp/rpc.h"

#include <string.h>

enum {
    CHUNK = 64 * 1024,
    MAX_BACKLOG = 4 * RPC_MAX_BYTES,
};

static void handle_messages(struct rpc_conn *conn, const char *bytes, size_t length,
                            rpc_message_handler *handle, void *context)
{
    for (struct rpc_message rpc; rpc_message_next(&conn->reader, &bytes, &length, &rpc);) {
        handle(&rpc, context);
        rpc_message_clear(&rpc);
    }
}

bool rpc_conn_receive(struct rpc_conn *conn, rpc_message_handler *handle, void *context)
{
    char chunk[CHUNK];
    ssize_t length = read(conn->input, chunk, sizeof chunk);

    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (length > 0) {
        handle_messages(conn, chunk, (size_t)length, handle, context);
        return true;
    }
    /* The last line needs no newline. */
    handle_messages(conn, "\n", 1, handle, context);
    close_fd(&conn->input);
    return false;
}

void rpc_conn_send(struct rpc_conn *conn, json_t *message)
{
    if (conn->output >= 0)
        rpc_message_write(message, &conn->queue);
    json_decref(message);
}

/* The queue is shifted only once half is sent, so that a byte is moved at most once on average. */
static void drop_sent(struct rpc_conn *conn)
{
    size_t backlog = rpc_conn_backlog(conn);

    if (conn->sent < backlog)
        return;
    memmove(conn->queue.data, conn->queue.data + conn->sent, backlog);
    conn->queue.length = backlog;
    conn->sent = 0;
    if (backlog == 0)
        buf_clear(&conn->queue);
}

void rpc_conn_flush(struct rpc_conn *conn)
{
    if (rpc_conn_backlog(conn) == 0)
        return;
    ssize_t length = write(conn->output, conn->queue.data + conn->sent, rpc_conn_backlog(conn));
    if (length >= 0) {
        conn->sent += (size_t)length;
        drop_sent(conn);
    } else if (errno != EAGAIN && errno != EINTR) {
        rpc_conn_hang_up(conn);
    }
}

size_t rpc_conn_backlog(const struct rpc_conn *conn)
{
    return conn->queue.length - conn->sent;
}

bool rpc_conn_is_full(const struct rpc_conn *conn)
{
    return rpc_conn_backlog(conn) > MAX_BACKLOG;
}

void rpc_conn_hang_up(struct rpc_conn *conn)
{
    close_fd(&conn->output);
    buf_clear(&conn->queue);
    conn->sent = 0;
}

void rpc_conn_clear(struct rpc_conn *conn)
{
    rpc_conn_hang_up(conn);
    close_fd(&conn->input);
    buf_clear(&conn->reader.line);
}
