/*
 * The gateway carries a net_plan out: it is the proxy, and it forwards and publishes ports.
 *
 *   gym ── gateway ── porter
 *
 * The gateway is a process on the host, in a terminal session of its own. It ends when the last
 * holder of its lifeline is gone. Its sockets on the sandbox's loopback come from the porter
 * (netns_helper.h). The sandbox sees neither.
 */
#pragma once

#include "lib/json.h"
#include "run/net/net_policy.h"
#include "session/session.h"

#include <stdio.h>
#include <sys/types.h>

/* All zeros is one that does not run. */
struct gateway {
    pid_t pid;
    int lifeline;
};

/*
 * Returns once every port listens, and has printed the preview URLs. Logs its failures, such as a
 * port that is taken. It forks, so gym must have one thread; the gateway keeps no descriptor of
 * gym's but the session's directory, for the events "host" and "host_refused".
 *
 * Call it after `init` has raised its loopback (confine_furnish), and while `init` is certain to
 * wait short of confine_seal: an ordinary user cannot join the namespaces of a process that is not
 * dumpable. Call it for an empty plan too, so that refusals are immediate and recorded.
 *
 * A container's namespaces cannot be joined, so it brings a porter of its own: `porter` is the
 * channel to that, and otherwise -1.
 *
 * For a command on the host's own network, `init` is 0. Only the published ports count then, and
 * without any nothing is started.
 */
int gateway_start(const struct net_plan *plan, const struct session *session, pid_t init,
                  int porter, struct gateway *gateway);
/*
 * Call it once the sandbox is gone. Returns when the gateway is, with all its events written. Warns
 * if it had been killed.
 */
void gateway_stop(struct gateway *gateway);
/* Leaves it running for whoever has a copy of its lifeline. */
void gateway_abandon(struct gateway *gateway);

/*
 * For the exit summary: the hosts that were refused, with the flags that allow them. `earlier` is
 * events_read(session, "host_refused") from before the run. Prints nothing if there were none.
 */
void gateway_print_refusals(FILE *out, const struct session *session, const json_t *earlier);
