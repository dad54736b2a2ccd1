/* The compilers and runtimes that the user has on PATH, outside the system's own folders. */
#pragma once

#include "config/settings.h"
#include "run/spec/spec.h"

/*
 * Shows the toolchains of settings->toolchains that PATH leads into, without their credentials, and
 * passes on the variables that locate them. Comes after spec_add_user().
 */
void spec_add_toolchains(struct sandbox_spec *spec, const struct settings *settings);
