/* The ports that the gateway listens on. */
#pragma once

#include "lib/vec.h"
#include "run/net/net_policy.h"
#include "run/net/previews.h"
#include "run/net/tcp.h"

enum listener_kind {
    LISTENER_PROXY,     /* in the sandbox */
    LISTENER_FORWARDED, /* in the sandbox, to a server of the host */
    LISTENER_PUBLISHED, /* on the host, to a server of the sandbox */
};

struct listener {
    enum listener_kind kind;
    int fd;
    /* Where a connection is passed on to, unless the listener is the proxy's. */
    struct endpoint target;
    socket_maker *make_socket;
};

DEFINE_VEC(listener_vec, struct listener);

/*
 * Appends the policy's listeners, and prints the preview URLs. `init` is as for gateway_start();
 * unless it is 0, this starts the netns helper. Logs its failures.
 */
int listeners_open(const struct net_policy *policy, pid_t init, struct listener_vec *listeners);
/* Appends the listeners that `policy` has gained since `earlier`, or none. Logs its failures. */
int listeners_extend(const struct net_policy *earlier, const struct net_policy *policy,
                     struct listener_vec *listeners);
/*
 * Gets the URL that leads to the sandbox's `port`, and appends a listener if there is none. Fails
 * as preview_listen() does, or with -EADDRINUSE for a port that leads out of the sandbox.
 */
int listeners_preview(const struct net_policy *policy, const struct session *session, uint16_t port,
                      struct listener_vec *listeners, struct preview_url *url);

/*
 * Listens on this machine's loopback, and sets the host's port to the one that it got. It leaves
 * `listener` alone if an optional port is taken. Logs its failures.
 */
int port_map_listen(struct port_map *port_map, int *listener);
/* Logs the URL of a port that is served. */
void port_map_announce(const struct port_map *port_map);
