/*
 * What a container's first process is told. It calls the container monitor on a socket that is
 * mounted in the container, and that one connection is init's channel (channel.h).
 *
 * Four MESSAGE_DESCRIPTORs come first: a file in memory with the rest of the spec, and gym's three
 * standard streams. So neither the command, its environment nor its output passes through the
 * engine. If init makes a terminal, it sends the master back in the same way.
 */
#pragma once

#include "run/backend/container/host_binary.h"

#include <signal.h>

#define BOOTSTRAP_SOCKET HOST_BINARY_DIR "/steward"
/* Standard input, if that is a file (stdin_ro.h). */
#define BOOTSTRAP_INPUT HOST_BINARY_DIR "/input"

/* On the host. `mask` is from job_block_signals(). */
int bootstrap_send(int channel, const struct sandbox_spec *spec, const sigset_t *mask);

/*
 * In the container. Takes over gym's streams, umask and ignored signals, fills in what
 * init.h needs of the spec with its links and drafts, and returns the channel.
 */
int bootstrap_receive(struct sandbox_spec *spec, sigset_t *mask);
