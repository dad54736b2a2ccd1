/* The keys of a settings file: what each holds, and what a project may do with it. */
#pragma once

#include "config/settings_reader.h"

#include <stddef.h>

enum key_kind {
    KEY_SIZE,     /* uint64_t */
    KEY_COUNT,    /* uint64_t */
    KEY_DURATION, /* uint64_t */
    KEY_SWITCH,   /* bool */
    KEY_MODE,     /* enum mode */
    KEY_NETWORK,  /* enum network_mode */
    KEY_TEXT,     /* const char * */

    /* The kinds from here on are lists. */
    KEY_LINES,           /* of strings */
    KEY_PATTERNS,        /* of strings */
    KEY_CONTENT_REGEXES, /* of strings, which are regexes */
    KEY_REGEXES,         /* of struct setting */
    KEY_WORDS,           /* of struct setting */
    KEY_VARIABLES,       /* of struct setting */
    KEY_BINDS,           /* of struct bind */
};

enum project_policy {
    PROJECT_NOTHING,
    PROJECT_TIGHTEN, /* lower a number but not to 0, make a switch safer, add an entry without "!"
                      */
};

struct setting_key {
    const char *section;
    const char *name;
    size_t field; /* in struct settings */
    enum key_kind kind;
    enum project_policy project_policy;
    const char *flag; /* NULL if it has none */
};

/* Grouped by section. Ends with a NULL name. */
extern const struct setting_key KEYS[];

#define EACH_KEY(key) for (const struct setting_key *(key) = KEYS; (key)->name; (key)++)

static inline int key_is_list(const struct setting_key *key)
{
    return key->kind >= KEY_LINES;
}

/* Each returns NULL if there is no such key. */
const struct setting_key *key_find(const char *section, const char *name);
const struct setting_key *key_of_flag(const char *flag);
/* Logs that the line's key is unknown, with what may have been meant. */
int key_reject(const struct settings_line *line);
