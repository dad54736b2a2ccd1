/* What the user is told of the branches. */
#pragma once

#include "lib/vec.h"

#include <stdio.h>

/* All are strings. */
struct branch_report {
    struct vec lines;     /* one for each branch, and for what the user may want to do */
    struct vec sensitive; /* paths; not for BRANCH_SNAPSHOT */
    struct vec swept;     /* paths at which the user's work was taken out of the agent's commits */
    struct vec filtered;  /* paths that were left out, as are the next */
    struct vec unreadable;
    struct vec cut_short;
    struct vec mixed;      /* the session's work cannot be told from the user's */
    struct vec branchless; /* folders with changes, which git sets apart but which get no branch */
};

#define AUTO_BRANCH_REPORT AUTO(branch_report_clear)

void branch_report_print(FILE *out, const struct branch_report *report);
void branch_report_clear(struct branch_report *report);
