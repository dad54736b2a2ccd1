/* How the value of each kind of key is checked and stored. */
#pragma once

#include "config/settings.h"
#include "config/settings_keys.h"
#include "lib/vec.h"

enum trust {
    TRUST_BUILT_IN, /* the tests have checked it, so start-up does not */
    TRUST_USER,
    TRUST_PROJECT, /* came with a clone, so it may only tighten */
};

/* A value on its way into the settings. */
struct setting_input {
    const struct key *key;
    const char *value;
    const char *origin;  /* as in struct setting */
    const char *comment; /* as in struct setting */
    enum trust trust;
};

/* Logs a bad value, and one that is skipped for want of trust. */
int settings_take(struct settings *settings, const struct setting_input *input);
/* Only adds to settings->entries, for a value that is in its field already. */
struct setting *settings_note(struct settings *settings, const struct setting_input *input);
/* Reads the value of a numeric key's flag. Logs a bad one. */
int settings_parse_flag(const char *flag, const char *value, uint64_t *number);
