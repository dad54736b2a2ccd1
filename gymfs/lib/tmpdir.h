/*
 * A private temporary folder in which git gets to see contents. The files have names of gym's
 * choosing, so no name or type that the sandbox chose ever reaches git.
 */
#pragma once

#include "lib/signals.h"

struct scratch {
    char *dir; /* NULL until it is opened */
    int fd;
    sigset_t signals; /* deferred for as long as the folder exists */
};

#define AUTO_SCRATCH AUTO(scratch_remove)

/* Logs its failures. */
int scratch_open(struct scratch *scratch);
void scratch_remove(struct scratch *scratch);
