/*
 * A script is a text for /bin/sh that gym-remote runs in the remote sandbox. This is the client's
 * side, for gymsh and gym-transfer. To start a script and get its first output takes one round
 * trip. If the connection closes before the script has ended, its processes are killed.
 *
 * The functions log their failures, but for two results:
 *
 *   -ESTALE   the sandbox that it was meant for is gone, and the script has not run
 *   -EAGAIN   the connection broke under a repeatable script, which has been killed
 */
#pragma once

#include "run/remote/remote_msg.h"

#include <sys/ioctl.h>

struct script_request {
    const char *text;
    /* The name of the sandbox that it is meant for. NULL takes any, and makes one if need be. */
    const char *sandbox;
    bool has_input;     /* else it reads /dev/null */
    bool is_repeatable; /* the caller would rather run it again than have a gap in its output */
    const struct winsize *terminal; /* NULL for none */
};

struct remote_script {
    int fd;
    char *sandbox;     /* the name of the one that runs it */
    struct buf errors; /* the start of its standard error, which is untrusted */
    char *note;        /* what it has written to the file $GYM_NOTE, once it has ended; or NULL */

    /* Private. */
    struct buf output;
    bool is_output_read;
    bool awaits_taken;
    bool has_ended;
    int result;
};

#define AUTO_SCRIPT AUTO(script_clear)
#define SCRIPT_INIT                                                                                \
    {                                                                                              \
        .fd = -1                                                                                   \
    }

/* `dir_fd` is the directory that has SCRIPTS_SOCKET. */
int script_start(int dir_fd, const struct script_request *request, struct remote_script *script);
/* Each MAX_INPUT_LENGTH may take a round trip. -EPIPE, unlogged, if the script has ended. */
int script_write(struct remote_script *script, const void *bytes, size_t length);
int script_end_input(struct remote_script *script);
/* Waits for standard output, and sets `bytes` until the next call. Returns 0 at its end. */
ssize_t script_read(struct remote_script *script, const void **bytes);
/* Drops the rest of the output, and returns the exit status. */
int script_wait(struct remote_script *script);
void script_clear(struct remote_script *script);

/* For a caller that reads `fd` itself: takes a MSG_RESULT, and returns as script_wait() does. */
int script_take_result(struct remote_script *script, const struct remote_msg *msg);
