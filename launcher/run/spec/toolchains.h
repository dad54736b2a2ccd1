/* The compilers and runtimes that the user has on PATH, outside the system's own folders. */
#pragma once

#include "config/settings.h"
#include "run/spec/spec.h"

/*
 * Shows the toolchains of settings->toolchains that PATH leads into, without their credentials, and
 * passes on the variables that locate them. Comes after plan_user().
 */
void plan_toolchains(struct plan *plan, const struct settings *settings);
