/*
 * A socket stays in the network namespace where it was made, and a process that has joined the
 * sandbox's cannot come back. So the gateway has a child, the porter, that joins it and does
 * nothing but make sockets. A process has one porter, which ends when its parent does.
 */
#pragma once

#include "run/net/address.h"

/* Forks: call it before there are threads. Results are a negative errno on failure. */
int porter_start(pid_t init);
/* Uses the porter at the far end of `channel`, unless that is -1. porter_start() then starts none.
 */
void porter_adopt(int channel);
/* The life of such a porter, in a process that is in the sandbox already. */
void porter_serve(int channel);
/* stream_listen() and stream_socket(), in the sandbox. Any thread may call them. */
int porter_listen(const union address *address);
int porter_socket(int family);
void porter_stop(void);
