/* What gym-transfer tells the agent. All of the log goes to the client that is being served. */
#pragma once

#include "run/remote/transfer/transfer.h"

/* Takes over the log. What no client takes is kept for the next. */
void notices_open(void);
/* `fd` is a client's socket, or -1 for none. */
void notices_send_to(int fd);
/* Sends text that is of no use later, unless the client is slow to read. */
void notices_send_passing(const char *text);

/* Logs the quoted path and then the message. Beyond a few in one request, they are only counted. */
void notice_path(struct transfer *transfer, const char *path, const char *format, ...) PRINTF(3, 4);
/* Says once why a path does not go up. */
void notice_not_sent(struct transfer *transfer, struct record *record, const char *reason);
/* Ends a request: says how many were only counted. */
void notices_sum_up(struct transfer *transfer);
