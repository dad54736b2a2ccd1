/* A list of PCRE2 regexes to search bytes with. Each is compiled when it is first needed. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

DEFINE_VEC(regex_vec, struct regex);

struct regexes {
    const struct strvec *lines; /* strings, which outlive it */
    struct regex_vec compiled;
};

/* A search that meets one of PCRE2's limits counts as a match. */
bool regexes_match(struct regexes *regexes, const struct buf *text);
/* Puts spaces in place of each match, but for its line ends. Returns whether there was any. */
bool regexes_blank(struct regexes *regexes, struct buf *text);
void regexes_clear(struct regexes *regexes);
