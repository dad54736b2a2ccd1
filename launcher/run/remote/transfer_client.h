/*
 * gym-transfer (transfer/) keeps the view and the remote sandbox's tree alike. This is the client's
 * side, with a connection to TRANSFER_SOCKET.
 *
 * A connection on which an upload has succeeded stands for a running command, until a fetch on it.
 * While there is one, gym-transfer fetches now and then. If it closes instead, gym-transfer fetches
 * at once. The functions log their failures, and what the agent must know, such as a conflict.
 */
#pragma once

#include "run/remote/remote_msg.h"

/*
 * gym starts gym-transfer with a JSON object on standard input (see transfer_process.c), and these
 * descriptors. gym-remote is at the other end of the channel. It sends the request "fetch" when the
 * session's last command has ended, and keeps the sandbox unless that succeeds. gym-transfer exits
 * when the channel closes.
 */
enum {
    TRANSFER_LISTENER_FD = 3,
    TRANSFER_CHANNEL_FD,
    TRANSFER_STATE_FD, /* a file in the session, which lasts for as long as the remote sandbox */
};

struct upload_request {
    bool verifies;     /* ask the remote sandbox, even if the view has not changed */
    bool only_if_made; /* do nothing unless a remote sandbox has had an upload */
    bool is_typed;     /* the command is a terminal, which asks for an upload at each line */
    bool shows_progress;
    bool redraws; /* the progress goes to a terminal */
};

/* Sends what has changed in the view. Sets `sandbox`, unless it is NULL, to the name of that. */
int transfer_upload(int connection, const struct upload_request *request, char **sandbox);
/* Brings back what has changed remotely. Without a remote sandbox it does nothing. */
int transfer_fetch(int connection);
/* Does both, but makes no remote sandbox, and leaves the notices for the next client. */
void transfer_unattended(int connection);
