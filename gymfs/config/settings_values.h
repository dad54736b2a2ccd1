/* Putting values into the settings: each is checked by its kind of key, and then stored. */
#pragma once

#include "config/settings.h"
#include "config/settings_keys.h"
#include "lib/buf.h"
#include "lib/vec.h"

enum trust {
    TRUST_BUILT_IN, /* the tests have checked it, so start-up does not */
    TRUST_USER,
    TRUST_PROJECT, /* came with a clone, so it may only tighten */
};

/* A value on its way into the settings. */
struct setting_input {
    const struct setting_key *key;
    const char *value;
    const char *origin;  /* as in struct setting */
    const char *comment; /* as in struct setting */
    enum trust trust;
};

/* Logs a bad value, and one that is skipped for want of trust. */
int settings_take(struct settings *settings, const struct setting_input *input);
/* Only adds to settings->entries, for a value that is in its field already. */
struct setting *settings_note(struct settings *settings, const struct setting_input *input);
/* Reads the value of a numeric key. Logs a bad one behind `subject`. */
int settings_parse_number(enum key_kind kind, const char *subject, const char *text,
                          uint64_t *number);

/* Takes the flags that settings_flags_set() has collected. Logs a bad value. */
int settings_take_flags(struct settings *settings, const struct settings_flags *flags);

/* Takes the text of an opencode-bwrap.conf, the settings of that wrapper. Logs a bad line. */
int settings_take_bwrap_file(struct settings *settings, const char *file, const struct buf *text);
/* Takes OPENCODE_BWRAP_PASSTHROUGH. Logs a bad name. */
int settings_take_bwrap_variables(struct settings *settings);
