/*
 * Gets a file ready for a change of its contents: checks the quota, and copies the file up if its
 * data is still in the project. The request is parked while a worker copies.
 *
 * Each function returns the file's descriptor, which stays the overlay's, or PARKED, or an error.
 */
#pragma once

#include "daemon/daemon.h"

/* Prepares a write after which the file reaches at least to `end`. */
int prepare_write(struct daemon *daemon, struct node *node, uint64_t start, uint64_t end);
/* Prepares a truncation. Nothing beyond `size` is copied. */
int prepare_truncate(struct daemon *daemon, struct node *node, uint64_t size);
/* Prepares the write-back of a mapped page. Its writer cannot be told, so no quota refuses it. */
int prepare_write_back(struct daemon *daemon, struct node *node);
