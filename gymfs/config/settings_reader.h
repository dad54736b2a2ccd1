/* The syntax of a settings file. It knows nothing of the keys. */
#pragma once

#include "lib/buf.h"

#include <stdbool.h>

#define NO_BREAK_SPACE "\xc2\xa0" /* comes along with text from a web page */

enum {
    MAX_SETTINGS = 10000 /* in one file */
};

struct settings_line {
    const char *location; /* "FILE:LINE", for messages */
    const char *section;  /* "" before the first heading */
    const char *key;
    const char *value;   /* all the rest of the line, as it was written */
    const char *comment; /* the nearest comment line above, up to a blank line; or NULL */
};

enum value_end {
    VALUE_TO_COMMENT,
    VALUE_TO_LINE_END, /* "#" and ";" are ordinary characters */
    VALUE_ASSIGNMENT,  /* NAME=VALUE, where VALUE may have quotes of its own */
};

typedef int settings_handler(const struct settings_line *line, void *context);

/* Hands over each `key = value` until the handler fails. Logs what is wrong with the syntax. */
int settings_read(const char *file, const struct buf *text, settings_handler *handler,
                  void *context);
/* For a file of another syntax: each line that is no comment, as a value with no key. */
int settings_read_lines(const char *file, const struct buf *text, settings_handler *handler,
                        void *context);
/* A line's value without blanks, comment and quotes, for the caller to free. */
char *settings_value(const char *written, enum value_end end);
/* Whether quotes stand around all of that value. */
bool settings_is_quoted(const char *written);
