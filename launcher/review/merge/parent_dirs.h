/* Completes a plan with what its steps need of the directories in which they are taken. */
#pragma once

#include "review/merge/merge_plan.h"

/*
 * Gives each step its temporary name, adds steps for the directories that must be opened or made,
 * and sorts them all. Writes nothing. Logs its failures.
 */
int parent_dirs_arrange(struct merge_plan *plan);
