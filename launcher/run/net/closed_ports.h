/*
 * A program that wants a server on the host's loopback connects to the sandbox's own, and not to
 * the proxy. The kernel refuses it with a reset, which a raw socket in the sandbox's network shows.
 * The host's table of sockets then tells whether the port has a server there. Nothing is connected
 * to.
 */
#pragma once

#include "run/net/host_log.h"

/*
 * A socket that is readable when a connection of this address family was refused. It needs the
 * netns helper, which in a container lacks the right to make one. A negative errno on failure.
 */
int closed_ports_open(int family);
/* Reads what has come, and adds to the log each port that only the host has a server on. */
void closed_ports_read(int fd, struct host_log *host_log);
/* For a port of the sandbox that the gateway itself connects to. Any thread may call it. */
void closed_ports_ignore(uint16_t port);
