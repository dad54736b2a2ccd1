/* Makes what a step is to bring, whole, under its temporary name name. */
#pragma once

#include "review/merge/merge_plan.h"

/* Sets `step->after`. -EIDRM if a running session has removed the file since the review. */
int step_write_temp(const struct merge_plan *plan, struct step *step);
