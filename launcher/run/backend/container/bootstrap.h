/*
 * What a container's first process is told. It connects to the container monitor on a socket that
 * is mounted in the container, and that one connection is init's channel (channel.h).
 *
 * Four MESSAGE_DESCRIPTORs come first: a file in memory with the rest of the spec, and gym's three
 * standard streams. So neither the command, its environment nor its output passes through the
 * engine. If init makes a terminal, it sends the master back in the same way.
 */
#pragma once

#include "run/backend/container/container.h"
#include "run/spec/spec.h"

#include <signal.h>

#define BOOTSTRAP_SOCKET SANDBOX_GYM_DIR "/" MONITOR_SOCKET
/* Standard input, if that is a file (streams.h). */
#define BOOTSTRAP_INPUT SANDBOX_GYM_DIR "/input"

/* On the host. `mask` is from job_block_signals(). */
int bootstrap_send(int channel, const struct sandbox_spec *spec, const sigset_t *mask);

/*
 * In the container. Takes over gym's streams, umask and ignored signals, fills in what
 * init.h needs of the spec with its symlinks and writable texts, and returns the channel.
 */
int bootstrap_receive(struct sandbox_spec *spec, sigset_t *mask);
