/*
 * The command of `gym shell`. An agent can write HOME, also while the shell runs. So the shell
 * takes its start-up file from gym, and leaves no history there.
 */
#pragma once

#include "run/backend/backend.h"
#include "run/lifecycle/lifecycle.h"

void spec_add_interactive_shell(const struct run *run, struct sandbox *sandbox);
