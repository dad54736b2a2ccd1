/* The keys of a settings file: what each means, and what a project may do with it. */
#pragma once

#include "base/settings.h"
#include "base/settings_reader.h"

enum trust {
    TRUST_USER,
    TRUST_PROJECT, /* came with a clone, so it may only tighten */
};

/* Logs an unknown key, a bad value, and a line that is skipped for want of trust. */
int settings_apply(struct settings *settings, const struct settings_line *line, enum trust trust);
/* Reads the value of `flag` as that of the numeric key of this name. Logs a bad one. */
int settings_parse_flag(const char *key_name, const char *flag, const char *value,
                        uint64_t *number);
