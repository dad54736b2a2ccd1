/*
 * The messages on the stream sockets of gym-remote and gym-transfer. A connection begins with a
 * MSG_REQUEST, whose "op" says what it is for, and each request is answered by a MSG_RESULT.
 */
#pragma once

#include "lib/buf.h"
#include "lib/json.h"

/* In the session's directory REMOTE_DIR. The sandbox has the first two in SANDBOX_GYM_DIR. */
#define SCRIPTS_SOCKET "scripts"
#define TRANSFER_SOCKET "transfer"
#define LEASE_SOCKET "lease"

/* Where gym keeps its own files in a remote sandbox. */
#define REMOTE_STATE_DIR "/var/tmp/gym"

enum {
    MAX_MSG_LENGTH = 4 << 20,
    MAX_INPUT_LENGTH = 1 << 20,
};

enum remote_msg_kind {
    MSG_REQUEST, /* JSON */
    MSG_RESULT,  /* JSON; with "errno" after a failure, which has been told in a MSG_NOTICE */
    MSG_NOTICE,  /* text for standard error, which is safe to show */

    /* To a script. */
    MSG_INPUT, /* the next one may follow once MSG_TAKEN has come */
    MSG_END_INPUT,
    MSG_RESIZE,       /* struct winsize */
    MSG_SIGNAL,       /* one byte */
    MSG_CLOSE_OUTPUT, /* one byte: 0 for standard output, 1 for standard error */

    /* From a script. */
    MSG_STARTED, /* the name of the sandbox */
    MSG_TAKEN,
    MSG_STDOUT,
    MSG_STDERR,
};

/* On the socket, this goes before each body. */
struct remote_msg_header {
    uint32_t kind;
    uint32_t length;
};

struct remote_msg {
    enum remote_msg_kind kind;
    struct buf body;
};

#define AUTO_REMOTE_MSG AUTO(remote_msg_clear)

/* Both wait. Results are a negative errno on failure, and -EPIPE if the peer is gone. */
int remote_msg_send(int fd, enum remote_msg_kind kind, const void *bytes, size_t length);
/* Replaces what `msg` held. */
int remote_msg_receive(int fd, struct remote_msg *msg);
void remote_msg_clear(struct remote_msg *msg);

int remote_msg_send_json(int fd, enum remote_msg_kind kind, const json_t *value);
/* The body as an object, for the caller to release; NULL if it is none. */
json_t *remote_msg_json(const struct remote_msg *msg);
/* Sends `fields`, which may be NULL, as a MSG_RESULT, with `error` if that is negative. */
int remote_msg_send_result(int fd, int error, json_t *fields);
/*
 * Waits for a MSG_RESULT, and returns its errno. Logs the notices before it, and that `peer` is
 * gone if it is. `result` may be NULL.
 */
int remote_msg_await_result(int fd, const char *peer, json_t **result);
/* A sink for log_set_sink() that sends each line as a MSG_NOTICE. The caller closes it. */
FILE *remote_msg_open_notices(int fd);
