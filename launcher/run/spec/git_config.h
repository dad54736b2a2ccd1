/* What the sandbox's git knows of the user's: no credential, and no command but Git LFS's. */
#pragma once

#include "run/spec/spec.h"

#define GIT_CONFIG_PLACE "/etc/gitconfig"
#define GIT_IGNORE_PLACE "/etc/gitignore"

/*
 * Adds the name and e-mail address that the user commits under in the real project, their global
 * ignore patterns, and the global settings that decide what git stores.
 */
void spec_add_git_config(struct sandbox_spec *spec);
/* For a mode in which the command finds GIT_IGNORE_PLACE at another `path`. */
void git_config_move_ignore(struct sandbox_spec *spec, const char *path);
