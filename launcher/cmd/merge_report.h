/* What `gym merge` says when it is done. */
#pragma once

#include "review/changes/review.h"

/* Names what was taken, and all that was asked for and not taken. `declined` is from -p. */
void merge_report(const struct review *review, const struct strvec *paths,
                  const struct change_vec *declined, bool dry_run);
