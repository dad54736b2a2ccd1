/*
 * A socket stays in the network namespace where it was made, and a process that has joined the
 * sandbox's cannot come back. So the gateway has a child, the netns helper, that joins it and does
 * nothing but make sockets. A process has one netns helper, which ends when its parent does.
 */
#pragma once

#include "run/net/address.h"

/* This forks, so call it before there are threads. Results are a negative errno on failure. */
int netns_helper_start(pid_t init);
/* Makes netns_helper_start() use the helper at the other end of `channel`, unless that is -1. */
void netns_helper_adopt(int channel);
/* Forks a helper, for netns_helper_adopt(). `init` is 0 if the caller is in the sandbox already. */
pid_t netns_helper_fork(pid_t init, int *channel);
/* tcp_listen() and tcp_socket(), in the sandbox. Any thread may call them. */
int netns_helper_listen(const union address *address);
int netns_helper_socket(int family);
/* A socket that gets a copy of each TCP packet in the sandbox. */
int netns_helper_raw_socket(int family);
/* preview_msg_listen(), in the sandbox. */
int netns_helper_preview_socket(void);
/* 0 for a helper that was adopted. */
pid_t netns_helper_pid(void);
void netns_helper_stop(void);
