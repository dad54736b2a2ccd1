/* The ports that the gateway listens on. */
#pragma once

#include "run/net/tcp.h"

enum door_kind {
    DOOR_PROXY,     /* in the sandbox */
    DOOR_FORWARDED, /* in the sandbox, to a server of the host */
    DOOR_PUBLISHED, /* on the host, to a server of the sandbox */
};

struct door {
    enum door_kind kind;
    int fd;
    /* Where it leads, unless it is the proxy's. */
    struct endpoint target;
    socket_maker *make_socket;
};

/*
 * Appends the plan's doors, and prints the preview URLs. `init` is as for gateway_start(); the
 * porter is left running if a door needs it. Logs its failures.
 */
int doors_open(const struct net_plan *plan, pid_t init, struct vec *doors);
