/* The flags' way into the settings. settings.h has the functions that collect them. */
#pragma once

#include "config/settings.h"

/* Logs a bad value. */
int settings_take_flags(struct settings *settings, const struct settings_flags *flags);
