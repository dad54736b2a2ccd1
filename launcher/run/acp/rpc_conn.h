/* One side of the relay: messages in from one descriptor and out to another, and never a wait. */
#pragma once

#include "run/acp/rpc_message.h"

struct rpc_conn {
    int input;  /* non-blocking; -1 once it has ended */
    int output; /* likewise */
    struct line_reader reader;
    struct buf queue;
    size_t sent; /* of the queue */
};

typedef void rpc_message_handler(struct rpc_message *rpc, void *context);

/* Reads once, and hands over each message that this completes. False if nothing was there. */
bool rpc_conn_receive(struct rpc_conn *conn, rpc_message_handler *handle, void *context);
/* Queues the message, and takes it over. */
void rpc_conn_send(struct rpc_conn *conn, json_t *message);
/* Writes as much as the other side takes now. */
void rpc_conn_flush(struct rpc_conn *conn);
/* The bytes that are queued. */
size_t rpc_conn_backlog(const struct rpc_conn *conn);
/* Whether the other side has left so much unread that it is to be sent nothing more. */
bool rpc_conn_is_clogged(const struct rpc_conn *conn);
/* Ends the output, and drops what is queued for it. */
void rpc_conn_hang_up(struct rpc_conn *conn);
void rpc_conn_clear(struct rpc_conn *conn);
