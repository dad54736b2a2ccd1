/*
 * The key proxy is the program gym-keys (proxy/). It holds the secrets of a running session outside
 * the sandbox, and serves the connections to their hosts, which the gateway leads to it
 * (key_route.h).
 *
 * It starts with the first command that has a credential. Commands that join use the same one, and
 * so trust the same certificate authority. A command's credentials count while its connection is
 * open, and the key proxy exits once no command has one.
 */
#pragma once

#include "run/keys/credentials.h"
#include "session/session.h"

/* The descriptors that gym-keys is started with. It holds the lock for as long as it runs. */
enum {
    KEY_PROXY_LISTENER_FD = 3,
    KEY_PROXY_LOCK_FD,
};

/*
 * Gives the credentials to the session's key proxy, and sets `certificate` to that of its
 * authority, as PEM. Returns the connection. Logs its failures. Without any credential that has a
 * use, it starts no key proxy, and gives -ENOENT in silence if none runs.
 */
int key_proxy_register(const struct session *session, const struct credential_vec *credentials,
                       char **certificate);
/* Ends the registration, if `connection` is not negative, and waits until its requests are logged.
 */
void key_proxy_leave(int *connection);
