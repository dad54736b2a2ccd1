/* Keeps a toolchain's credentials on the host. */
#pragma once

#include "run/spec/spec.h"

/* Shows a copy of a settings file such as cargo's, less what may be a credential. */
void spec_add_settings_file(struct sandbox_spec *spec, const char *path);
/* Where the spec shows a file that one of the globs finds in `dir`, it reads as empty. */
void spec_blank_secrets(struct sandbox_spec *spec, const char *dir, const struct strvec *globs);
