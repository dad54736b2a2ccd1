/* Sorts changes into sensitive, source and ignored. */
#pragma once

#include "review/changes/review.h"

/* Logs its failures. */
int groups_assign(struct review *review);
