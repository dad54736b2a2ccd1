/* What the user is told of the branches. */
#pragma once

#include "lib/vec.h"

#include <stdio.h>

/* All are strings. */
struct branch_summary {
    struct strvec lines;     /* one for each branch, and for what the user may want to do */
    struct strvec sensitive; /* paths; not for EXPORT_AUTOCOMMIT */
    struct strvec swept; /* paths at which the user's work was taken out of the agent's commits */
    struct strvec filtered; /* paths that were left out, as are the next */
    struct strvec unreadable;
    struct strvec cut_short;
    struct strvec mixed; /* the session's work cannot be told from the user's */
    struct strvec
        branchless; /* folders with changes, which git sets apart but which get no branch */
};

#define AUTO_BRANCH_SUMMARY AUTO(branch_summary_clear)

void branch_summary_print(FILE *out, const struct branch_summary *report);
void branch_summary_clear(struct branch_summary *report);
