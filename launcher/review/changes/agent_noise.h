/* What an agent writes into any project that it starts in, which is not its work. */
#pragma once

#include "review/changes/change.h"

/* Frees and takes out of `changes` those that are housekeeping and nothing more. */
void agent_noise_drop(struct changeset *changeset, struct change_vec *changes);
