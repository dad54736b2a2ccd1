/*
 * The settings of a running session hold for a command that joins it. Only the time limit and the
 * variables are that command's own.
 */
#pragma once

#include "lib/json.h"
#include "run/backend/backend.h"
#include "run/lifecycle/lifecycle.h"

/* Adds the first command's settings to the shared config of its join group (join_group.h). */
void shared_config_publish(const struct run *run, json_t *shared_config);
/* The first command's mode. */
const struct backend *shared_config_backend(const json_t *shared_config);
/*
 * Puts the shared config' settings in place of run->settings, unless an option asks for what they
 * lack. Logs its failures.
 */
int shared_config_accept(struct run *run, const struct session *session,
                         const json_t *shared_config);
/* The same check for a session that `gymfs mount` serves, where only the view's settings hold. */
int shared_config_check_view(const struct run *run, const struct session *session);
