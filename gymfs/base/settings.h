/* The settings in force, from conf/gym.ini up to the flags. */
#pragma once

#include "base/limits.h"
#include "base/vec.h"

#include <stdbool.h>

/* What the command line said. All zeros is "nothing". */
struct settings_flags {
    const char *config; /* --config FILE */
    struct limits limits;
    bool has_timeout;
    uint64_t timeout_ms;
};

struct settings {
    struct limits limits;
    uint64_t timeout_ms;  /* for a whole run; 0 means none */
    uint64_t tmp_size;    /* in bytes; 0 means no limit */
    struct vec large;     /* patterns free of the limit on a file's size */
    struct vec sensitive; /* patterns that a merge holds back */
    bool persist;
};

#define AUTO_SETTINGS AUTO(settings_clear)

/* Takes the value of a limit's flag. Logs a bad one. */
int settings_flag_limit(struct settings_flags *flags, enum limit limit, const char *value);
/* Takes the value of --timeout. Logs a bad one, and one that was hardly meant as milliseconds. */
int settings_flag_timeout(struct settings_flags *flags, const char *value);
/*
 * Fills `settings`, which starts as all zeros. Later wins: the built-in conf/gym.ini,
 * /etc/gym/gym.ini, the user's file, the project's .gym.ini, --config, flags. `project` may be
 * NULL. Logs its failures, and what it skips in the project's file.
 */
int settings_load(const char *project, const struct settings_flags *flags,
                  struct settings *settings);
void settings_clear(struct settings *settings);
