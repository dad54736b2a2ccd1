/* Whether the rules let a command run. */
#pragma once

#include "run/gymsh/rules.h"

/* Why not. All zeros is an empty one. */
struct denial {
    char *rule;
    char *reason;
    char *origin; /* of the rule; NULL if no `block` line is behind the refusal */
    char *match;  /* the line of the normal form, or NULL likewise */
};

#define AUTO_DENIAL AUTO(denial_clear)

/* For gymsh, which also refuses everything while [bash] is not enabled. */
bool rules_deny_line(const struct rules *rules, const char *line, struct denial *denial);
/* For a command that is started without a shell. */
bool rules_deny_argv(const struct rules *rules, const struct strvec *argv, struct denial *denial);
/* Some lines that start with "blocked", without the last newline, for the caller to free. */
char *denial_describe(const struct denial *denial);
void denial_clear(struct denial *denial);
