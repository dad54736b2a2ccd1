/* The user's pager, in the place of standard output. */
#pragma once

#include <signal.h>
#include <sys/types.h>

struct pager {
    pid_t pid; /* 0: none runs */
    int terminal_fd;
    char *command;
    sigset_t mask; /* the signal mask from before */
};

/*
 * Starts the first of GIT_PAGER, core.pager, PAGER and less, unless that is empty or "cat". A
 * repository's own config has no say. If it does not start, the output stays where it was.
 */
void pager_start(struct pager *pager);
/* Waits until the user leaves it. To leave early is no failure; logs any other. */
int pager_finish(struct pager *pager);
