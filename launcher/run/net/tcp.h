/* TCP sockets. All are non-blocking and close-on-exec; results are a negative errno on failure. */
#pragma once

#include "lib/buf.h"
#include "run/net/address.h"

/* Makes a socket that is not connected yet: on the host, or in the sandbox. */
typedef int socket_maker(int family);

/* The moment `ms` from now, for the functions below. */
int64_t deadline_in(int ms);

int tcp_socket(int family);
int tcp_listen(const union address *address);
/* Connects to one of the addresses. One that is silent holds the next up for a moment only. */
int tcp_connect(const struct addresses *addresses, socket_maker *make_socket);
/* Appends what comes next, and returns its length: 0 at the end. */
ssize_t tcp_receive(int fd, struct buf *into, int64_t deadline);
int tcp_send(int fd, const char *text, size_t length, int64_t deadline);
