/*
 * An agent's definition: the lines of conf/agents/NAME.ini, which is built in, and then those of
 * ~/.config/gym/agents/NAME.ini. A project has no say. gym-agents(7) describes the keys, and
 * definition_check.c lists them.
 *
 * A heading may have more words after its section, as in [run once] or [key NAME].
 */
#pragma once

#include "lib/vec.h"

struct definition_line {
    char *section;
    char *label; /* the rest of the heading, or "" */
    char *key;
    char *value;
    char *location; /* "FILE:LINE" */
};

DEFINE_VEC(definition_line_vec, struct definition_line);

struct definition {
    char *name;
    struct definition_line_vec lines; /* without those that a later, empty value has dropped */
};

/* Appends the name of each agent, sorted. */
void definitions_list(struct strvec *names);
bool definition_exists(const char *name);
/* The agent's name that is closest to `typed`, for the caller to free; NULL if none is close. */
char *definitions_suggest(const char *typed);
/* Fills `definition`, which starts as all zeros. Logs its failures. */
int definition_load(const char *name, struct definition *definition);
void definition_clear(struct definition *definition);

/* In these, `heading` is all that stands between the brackets. */

bool definition_line_is(const struct definition_line *line, const char *heading, const char *key);
/* The key's last value, or NULL. */
const char *definition_value(const struct definition *definition, const char *heading,
                             const char *key);
/* Appends copies of the words in all of the key's values. */
void definition_words(const struct definition *definition, const char *heading, const char *key,
                      struct strvec *words);
/* Whether `word` matches one of those words, which are shell patterns. */
bool definition_lists(const struct definition *definition, const char *heading, const char *key,
                      const char *word);

/*
 * Appends the words of a value. Single quotes make one word of what stands between them, and so do
 * double quotes that begin a word. Returns false if a quote is not closed.
 */
bool split_quoted_words(const char *value, struct strvec *words);

/* definition_check.c */

/* Whether the key takes a list of words, rather than one text. */
bool definition_key_has_words(const char *key);
/* Fails, and logs why, for a line that would have no effect, or another than it seems to have. */
int definition_line_check(const struct definition_line *line);
