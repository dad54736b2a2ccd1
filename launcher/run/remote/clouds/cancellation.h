/* Lets one thread end the waits of others. Where a function takes one, NULL is never cancelled. */
#pragma once

#include <stdbool.h>

struct cancellation {
    int fd; /* readable from the moment of cancelling */
};

/* Logs its failure. */
int cancellation_init(struct cancellation *cancellation);
void cancellation_clear(struct cancellation *cancellation);
void cancellation_request(const struct cancellation *cancellation);
/* For poll(): -1 for NULL. */
int cancellation_fd(const struct cancellation *cancellation);
/* Returns -ECANCELED as soon as it is cancelled, else 0 after `ms`. */
int cancellation_wait(const struct cancellation *cancellation, int ms);

static inline bool is_cancelled(const struct cancellation *cancellation)
{
    return cancellation_wait(cancellation, 0) < 0;
}
