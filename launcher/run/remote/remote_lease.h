/*
 * A lease is a gym command's hold on its session's gym-remote (server/), which starts with the
 * first lease and ends with the last. So commands that join share one remote sandbox, and the last
 * of them has it deleted, even by being killed.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/* The descriptors that gym-remote is started with. It holds the lock for as long as it runs. */
enum {
    REMOTE_LEASE_FD = 3,
    REMOTE_SCRIPTS_FD,
    REMOTE_LOCK_FD,
    REMOTE_TRANSFER_FD, /* the channel to gym-transfer */
};

struct remote_lease {
    int connection;   /* readable once gym-remote wants the command ended */
    bool needs_fetch; /* an earlier run has left a sandbox */

    /* If this lease has started gym-remote: for transfer_process_start(). Else -1. */
    int transfer_listener;
    int transfer_channel;
};

#define REMOTE_LEASE_INIT                                                                          \
    {                                                                                              \
        .connection = -1, .transfer_listener = -1, .transfer_channel = -1                          \
    }

/*
 * Checks that the cloud has a key, and publishes the spec's ports. Sends nothing to the cloud.
 * `image` may be NULL. Logs its failures.
 */
int remote_lease_take(const struct session *session, const char *cloud, const char *image,
                      const struct sandbox_spec *spec, struct remote_lease *lease);
/*
 * Waits until the sandbox is deleted or kept, if no other command has a lease. Ctrl-C has it kept.
 * Logs its failures, and those that have ended the command.
 */
int remote_lease_end(struct remote_lease *lease);
