/*
 * `gym merge -p`. The user may think for minutes, so the questions are asked without the review
 * lock, about a review of their own. The answers are then carried over to a fresh review.
 */
#pragma once

#include "review/changes/review.h"

/*
 * Asks about each listed change that is selected. Those that are accepted stay selected, and the
 * merged text of a text file holds what was shown and accepted. Logs its failures.
 */
int interactive_ask(struct review *review);
/*
 * Narrows the selection of `fresh` to what was accepted in `asked`, and appends its other listed
 * changes to `declined`. Text is merged as it was shown, whatever the session has written since.
 * Anything else that is no longer what was shown is declined, with a warning.
 */
void interactive_carry_over(struct review *asked, struct review *fresh,
                            struct change_vec *declined);
