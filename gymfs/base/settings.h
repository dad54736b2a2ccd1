/* The settings in force, from conf/gym.ini up to the flags. */
#pragma once

#include "base/limits.h"
#include "base/vec.h"

#include <stdbool.h>

/* What the command line said. All zeros is "nothing". */
struct settings_flags {
    const char *config; /* --config FILE */
    struct limits limits;
};

struct settings {
    struct limits limits;
    struct vec large;     /* patterns free of the limit on a file's size */
    struct vec sensitive; /* patterns that a merge holds back */
    bool persist;
};

#define AUTO_SETTINGS AUTO(settings_clear)

/* Takes the value of a limit's flag. Logs a bad one. */
int settings_flag_limit(struct settings_flags *flags, enum limit limit, const char *value);
/*
 * Fills `settings`, which starts as all zeros. Later wins: the built-in conf/gym.ini,
 * /etc/gym/gym.ini, the user's file, the project's .gym.ini, --config, flags. Logs its failures.
 */
int settings_load(const char *project, const struct settings_flags *flags,
                  struct settings *settings);
void settings_clear(struct settings *settings);
