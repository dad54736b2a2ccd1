/*
 * A private temporary directory in which git gets to see contents. The files have names of gym's
 * choosing, so no name or type that the sandbox chose ever reaches git.
 */
#pragma once

#include "lib/signals.h"

struct tmpdir {
    char *dir; /* NULL until it is opened */
    int fd;
    sigset_t signals; /* deferred for as long as the directory exists */
};

#define AUTO_TMPDIR AUTO(tmpdir_remove)

/* Logs its failures. */
int tmpdir_open(struct tmpdir *tmpdir);
void tmpdir_remove(struct tmpdir *tmpdir);
