/*
 * Tells gym-transfer what the real project ignores. A remote command can change the view's rules
 * and index, but not these. project_facts.h has the request and its answer.
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

/* `request` is untrusted. One thread at a time, and always the same session. */
json_t *withheld_answer(const struct session *session, const json_t *request);
