/*
 * The settings of a running session hold for a command that joins it. Only the time limit and the
 * variables are that command's own.
 */
#pragma once

#include "lib/json.h"
#include "run/lifecycle/lifecycle.h"

/* Adds the first command's settings to the terms of its company (join_group.h). */
void run_terms_state(const struct run *run, json_t *terms);
/* The first command's mode. */
enum mode run_terms_mode(const json_t *terms);
/*
 * Puts the terms' settings in place of run->settings, unless an option asks for what they lack.
 * Logs its failures.
 */
int run_terms_accept(struct run *run, const struct session *session, const json_t *terms);
/* The same check for a session that `gymfs mount` serves, where only the view's settings hold. */
int run_terms_check_view(const struct run *run, const struct session *session);
