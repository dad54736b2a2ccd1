/*
 * The gate that every change of a file's contents passes: it checks the quota, and copies the file
 * up if it is still the project's. The request is parked while a worker copies.
 *
 * Each returns the file's descriptor, which stays the layer's, or PARKED, or an error.
 */
#pragma once

#include "daemon/daemon.h"

/* The file will reach at least to `end`. */
int writable_up_to(struct daemon *daemon, struct node *node, uint64_t end);
/* The file will have exactly this size, so nothing beyond it is copied. */
int writable_with_size(struct daemon *daemon, struct node *node, uint64_t size);
/* For a mapped page. Its writer was told long ago that all is well, so no quota refuses it. */
int writable_for_write_back(struct daemon *daemon, struct node *node);
