/* Copies one entry with all that is known about it, for where it cannot be moved or linked. */
#pragma once

#include "review/merge/at_path.h"

/* A directory's copy is empty, and open to its owner. With `durable`, contents are synced. */
int copy_entry(const struct at_path *from, const struct at_path *to, bool durable);
