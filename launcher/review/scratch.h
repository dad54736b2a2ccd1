/*
 * A private temporary folder in which git gets to see contents. The files have names of gym's
 * choosing, so no name or type that the sandbox chose ever reaches git.
 */
#pragma once

#include "review/content.h"
#include "review/signals.h"

struct scratch {
    char *dir; /* NULL until it is opened */
    int fd;
    sigset_t signals; /* deferred for as long as the folder exists */
};

#define AUTO_SCRATCH AUTO(scratch_remove)

/* Logs its failures. */
int scratch_open(struct scratch *scratch);
/* Stores one version of a change as the regular file `name`. Fails as content_copy() does. */
int scratch_add(const struct scratch *scratch, const char *name, struct snapshot *snapshot,
                const struct change *change, enum version version);
void scratch_remove(struct scratch *scratch);
