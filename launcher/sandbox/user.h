/* The user, as the sandbox knows them: an account, an empty home, a locale and a name for git. */
#pragma once

#include "sandbox/plan.h"

/* The home directory without symlinks, for the caller to free; NULL if there is none. */
char *user_home(void);
/* Sets plan->home and the environment. */
void plan_user(struct plan *plan);
