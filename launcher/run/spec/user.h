/* The user, as the sandbox knows them: an account, a home of its own, a locale and a name for git.
 */
#pragma once

#include "run/spec/spec.h"

/* The folder that holds the sessions and logins, for the caller to free; or NULL. */
char *gym_state_dir(void);
/* Sets spec->home and the environment. */
void spec_add_user(struct sandbox_spec *spec);
