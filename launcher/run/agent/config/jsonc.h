/* JSON as agents' config files may be written: with comments, trailing commas and a BOM. */
#pragma once

#include "lib/buf.h"
#include "lib/json.h"

/*
 * The value, for the caller to release; a text that holds none is an empty object. NULL if it is
 * malformed, and then `error`, which may be NULL, has the line and the cause.
 */
json_t *jsonc_parse(const char *text, json_error_t *error);
/* Appends the text of one of the user's files, which may be a symlink. -EFBIG if it is huge. */
int jsonc_read_text(const char *path, struct buf *text);
/* Reads and parses a file. NULL if either fails. */
json_t *jsonc_load(const char *path);
