/* The part of the summary that tells what the view kept from the command, and how to change that.
 */
#pragma once

#include "session/session.h"

#include <stdio.h>

/* What was hidden, and each quota that was hit, since the last "start" event. */
void exit_warnings_print(FILE *out, const struct session *session);
