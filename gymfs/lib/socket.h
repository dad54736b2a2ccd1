/*
 * Unix sockets. Results are a negative errno on failure; descriptors are close-on-exec. A socket is
 * named by its directory's descriptor, because a path to it may be no longer than 107 bytes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

/* Replaces an earlier socket of that name. `type` is as for socket(). */
int socket_listen_in(int dir_fd, const char *name, int type);
/* -ECONNREFUSED if nobody listens, whether or not the name exists. */
int socket_connect_in(int dir_fd, const char *name, int type);
/* Makes two connected ends that keep packets apart. */
int socket_pair(int *parent_fd, int *child_fd);
/* Like fork(), and sets `fd` in each process to its own end of a socket_pair(). */
pid_t fork_connected(int *fd);
/*
 * Whether the peer is this user, outside any sandbox. A bind can show a socket to a sandbox, whose
 * processes have the user's ids too. Sets `peer`.
 */
bool socket_peer_is_on_host(int fd, struct ucred *peer);

/* Sends one packet, and a copy of the descriptor `passed_fd` unless that is negative. */
int socket_send(int fd, const void *bytes, size_t length, int passed_fd);
/*
 * Waits for one packet of `length` bytes. `passed_fd` is the descriptor that came along, or -1.
 * -EPIPE once the peer is gone and all that it sent has been read; -EPROTO for a shorter packet.
 */
int socket_receive(int fd, void *bytes, size_t length, int *passed_fd);
