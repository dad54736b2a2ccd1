/* Keeps a toolchain's credentials on the host. */
#pragma once

#include "run/spec/spec.h"

/* Shows a copy of a settings file such as cargo's, less what may be a credential. */
void plan_settings_file(struct plan *plan, const char *path);
/* Where the plan shows a file that one of the globs finds in `dir`, it reads as empty. */
void plan_cover_secrets(struct plan *plan, const char *dir, const struct vec *globs);
