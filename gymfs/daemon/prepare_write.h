/*
 * The gate that every change of a file's contents passes: it checks the quota, and copies the file
 * up if it is still the project's. The request is parked while a worker copies.
 *
 * Each returns the file's descriptor, which stays the overlay's, or PARKED, or an error.
 */
#pragma once

#include "daemon/daemon.h"

/* The file will reach at least to `end`. */
int prepare_write(struct daemon *daemon, struct node *node, uint64_t end);
/* The file will have exactly this size, so nothing beyond it is copied. */
int prepare_truncate(struct daemon *daemon, struct node *node, uint64_t size);
/* For a mapped page. Its writer was told long ago that all is well, so no quota refuses it. */
int prepare_write_back(struct daemon *daemon, struct node *node);
