/* A channel is a SOCK_SEQPACKET socket, on which gym and a sandbox's init exchange messages. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum message_kind {
    /* From init. */
    MESSAGE_CREATE_VIEW,  /* gym is to create the context `fd`; its device follows */
    MESSAGE_VIEW_ROOT,    /* `fd` is the project's view, which gym has no path to */
    MESSAGE_VIEW_OWNER,   /* `fd` is the user namespace that alone may enter that view */
    MESSAGE_MOUNTED,      /* the spec's mount number `mount` waits for a daemon on `fd` */
    MESSAGE_ROOTFS_READY, /* the gateway can start; `fd` may lead to a netns helper */
    MESSAGE_READY,        /* all is set up */
    MESSAGE_SUSPENDED,    /* `signal` has stopped the command */
    MESSAGE_TERMINAL,     /* the terminal has sent `signal` to the sandbox */
    MESSAGE_MINUTE_LEFT,  /* of the time limit */
    MESSAGE_TIMED_OUT,
    MESSAGE_MEMORY_LIMIT, /* was reached */
    MESSAGE_PROCESS_LIMIT,

    /* Between gym and a container (bootstrap.c) or a tool sandbox. */
    MESSAGE_DESCRIPTOR,
    MESSAGE_EXITED, /* `signal` is the status to exit with */

    /* To init. */
    MESSAGE_PROCEED,        /* the answer to MESSAGE_CREATE_VIEW and both kinds of READY */
    MESSAGE_SIGNAL_COMMAND, /* send `signal` to the command alone */
    MESSAGE_SIGNAL_JOB,     /* send `signal` to its process group */
    MESSAGE_END,            /* end every process, as at the time limit */

    /* From the join server, whose connections are channels too (join_server.h). */
    MESSAGE_HANDLE,        /* `fd` is the handle number `mount` */
    MESSAGE_OTHERS_REMAIN, /* the session goes on */
    MESSAGE_LAST,          /* the others have gone */
    MESSAGE_ALONE,         /* there never were any */
};

struct message {
    enum message_kind kind;
    int signal;
    unsigned mount;
    int fd; /* or -1; the receiver closes it */
};

/* A peer that is gone is no error here: the next channel_receive() tells. */
void channel_send(int channel, enum message_kind kind, int signal);
/* Sends a copy of `message->fd` along, unless that is -1. */
int channel_post(int channel, const struct message *message);
int channel_send_mounted(int channel, size_t mount, int fuse_fd);
/* Sends one MESSAGE_DESCRIPTOR for each descriptor. */
int channel_send_fds(int channel, const int *fds, size_t count);
/* Waits for a message. False once the peer is gone and all that it said has been read. */
bool channel_receive(int channel, struct message *message);
/* Waits for a message that brings a descriptor. Returns the descriptor, or -ECONNRESET. */
int channel_receive_fd(int channel);
/* Whether the peer is gone, without waiting. */
bool channel_is_closed(int channel);
/* For init: sends a message, and returns whether gym answers with MESSAGE_PROCEED. */
bool channel_ask(int channel, enum message_kind kind);
