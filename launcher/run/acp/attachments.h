/* An editor may embed the open file in a prompt unasked, and that may be one that is hidden. */
#pragma once

#include "lib/json.h"

/* Replaces each embedded file that the session hides with a line that says so. */
void attachments_withhold(json_t *prompt, const char *session_dir);
