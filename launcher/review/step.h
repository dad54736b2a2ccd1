/* Taking one step of a merge, and taking it back. -ESTALE means that the host got in between. */
#pragma once

#include "review/plan.h"

/* Whether the project's entry is still the one that was judged. */
int step_check(int project_fd, const struct step *step);
/* Even if it fails, `step->taken` may say that there is something to take back. */
int step_take(int project_fd, struct step *step);
/* Leaves in `step->after` the entry that is back, if that is just as it was judged; else mode 0. */
int step_take_back(int project_fd, struct step *step);
/* Gives a directory that the step made or opened its final mode. */
int step_seal(int project_fd, struct step *step);
