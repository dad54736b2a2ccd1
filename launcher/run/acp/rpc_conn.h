/* One side of the relay: messages in from one descriptor and out to another, and never a wait. */
#pragma once

#include "run/acp/rpc_message.h"

struct wire {
    int input;  /* non-blocking; -1 once it has ended */
    int output; /* likewise */
    struct framer framer;
    struct buf queue;
    size_t sent; /* of the queue */
};

typedef void frame_handler(struct frame *frame, void *context);

/* Reads once, and hands over each message that this completes. False if nothing was there. */
bool wire_receive(struct wire *wire, frame_handler *handle, void *context);
/* Queues the message, and takes it over. */
void wire_send(struct wire *wire, json_t *message);
/* Writes as much as the other side takes now. */
void wire_flush(struct wire *wire);
/* The bytes that are queued. */
size_t wire_backlog(const struct wire *wire);
/* Whether the other side has left so much unread that it is to be sent nothing more. */
bool wire_is_clogged(const struct wire *wire);
/* Ends the output, and drops what is queued for it. */
void wire_hang_up(struct wire *wire);
void wire_clear(struct wire *wire);
