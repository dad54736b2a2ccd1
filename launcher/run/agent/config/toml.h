/* TOML, as JSON values. A date, a time, inf and nan are read as texts. */
#pragma once

#include "lib/json.h"

/* An object, for the caller to release. NULL if the text is malformed; `error` then has the line.
 */
json_t *toml_parse(const char *text, json_error_t *error);
/* The object as a document, with a line for each member, for the caller to free. */
char *toml_format(json_t *object);
/* A value on one line, for the caller to free. */
char *toml_format_value(json_t *value);
