/*
 * What gymsh tells the host. A connection carries one report, as one packet, and the host closes
 * it when the command may start. Before that it may send one packet: a notice for the agent.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The files in the directory of the path that gymsh was started by. */
#define SHELL_NAME "gymsh"
#define RULES_NAME "rules"
#define SOCKET_NAME "socket"
#define OWN_NETWORK_NAME "own-network" /* exists unless the sandbox is on the host's */

enum audit_kind {
    AUDIT_COMMAND,
    AUDIT_BLOCKED,
    AUDIT_TIMEOUT,
    AUDIT_PROMPT, /* `command` has the first line of what the user has asked the agent */
    AUDIT_TITLE,  /* `command` has the title that the agent has given its conversation */
    AUDIT_END,
};

struct audit_msg {
    uint32_t kind;
    uint32_t id;      /* random, and the same in a command's AUDIT_COMMAND and AUDIT_END */
    uint32_t status;  /* AUDIT_END only */
    uint32_t ms;      /* AUDIT_END only */
    char rule[256];   /* AUDIT_BLOCKED only */
    char reason[512]; /* AUDIT_BLOCKED only */
    char command[4096];
};

/* Sets one of a report's texts. What does not fit ends in "...". */
#define AUDIT_MSG_SET(field, text) audit_msg_set(field, sizeof(field), text)
void audit_msg_set(char *field, size_t size, const char *text);

/* Takes the directory that holds the socket, and returns the connection or a negative errno. */
int audit_msg_send(int dir_fd, const struct audit_msg *msg);
/* Waits until the host has closed what audit_msg_send() returned. Negative `ms` is no limit. */
void audit_msg_await(int connection, int ms);
/* Does not wait. The texts come back terminated, whatever was sent. -EPROTO if it is no report. */
int audit_msg_receive(int connection, struct audit_msg *msg);
