/* An agent's config file as a JSON value, whichever format it has. */
#pragma once

#include "lib/json.h"

enum config_format {
    CONFIG_JSON, /* with comments, as jsonc.h reads it */
    CONFIG_TOML,
    CONFIG_ENV, /* lines of NAME=VALUE, which are read as {"env": {NAME: VALUE}} */
};

/* By the end of the name: .toml or .env, and otherwise JSON. */
enum config_format config_format_of(const char *path);
/* For the caller to release. NULL if the text is malformed; `error` may be NULL. */
json_t *config_parse(enum config_format format, const char *text, json_error_t *error);
/* The reverse, without any comments, for the caller to free. */
char *config_format(enum config_format format, json_t *config);
