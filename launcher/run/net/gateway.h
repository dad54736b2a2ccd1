/*
 * The gateway carries a net_policy out: it is the proxy, and it forwards and publishes ports.
 *
 *   gym ── gateway ── netns helper
 *
 * The gateway is a process on the host, in a terminal session of its own. It ends when the last
 * holder of its keep-alive socket is gone. Its sockets on the sandbox's loopback come from the
 * netns helper (netns_helper.h). The sandbox sees neither. Beside the policy's hosts it admits
 * those that the session remembers, to which `gym allow` adds while it runs (gateway_control.h).
 * It also publishes the ports that the agent asks for (preview_msg.h).
 */
#pragma once

#include "lib/json.h"
#include "run/net/net_policy.h"
#include "session/session.h"

#include <sys/types.h>

/* All zeros is a gateway that does not run. */
struct gateway {
    pid_t pid;
    int keepalive_fd;
};

/*
 * Returns once every port listens, and has printed the preview URLs. Logs its failures, such as a
 * port that is taken. It forks, so gym must have one thread; the gateway keeps no descriptor of
 * gym's but the session's directory, for the events "host", "host_refused" and "preview".
 *
 * Call it after `init` has raised its loopback (namespaces_setup), and while `init` is certain to
 * wait short of drop_privileges: an ordinary user cannot join the namespaces of a process that is
 * not dumpable. Call it for an empty policy too, so that refusals are immediate and recorded.
 *
 * A container's namespaces cannot be joined, so it brings a netns helper of its own: `netns_helper`
 * is the channel to that, and otherwise -1.
 *
 * For a command on the host's own network, `init` is 0. Only the published ports and a proxy
 * on the host (host_proxy.h) count then, and without either nothing is started.
 */
int gateway_start(const struct net_policy *policy, const struct session *session, pid_t init,
                  int netns_helper, struct gateway *gateway);
/*
 * Call once the sandbox is gone. Returns when the gateway has ended, with all its events written.
 * Warns if it had been killed.
 */
void gateway_stop(struct gateway *gateway);
/* Leaves the gateway running for whoever has a copy of its keep-alive socket. */
void gateway_abandon(struct gateway *gateway);
