/*
 * A private temporary folder in which git gets to see contents. The files have names of gym's
 * choosing, so no name or type that the sandbox chose ever reaches git.
 */
#pragma once

#include "lib/signals.h"

struct tmpdir {
    char *dir; /* NULL until it is opened */
    int fd;
    sigset_t signals; /* deferred for as long as the folder exists */
};

#define AUTO_TMPDIR AUTO(tmpdir_remove)

/* Logs its failures. */
int tmpdir_open(struct tmpdir *scratch);
void tmpdir_remove(struct tmpdir *scratch);
