/* Whether the rules let a command run. */
#pragma once

#include "run/gymsh/rules.h"

/* Why not. All zeros is an empty one. */
struct refusal {
    char *rule;
    char *reason;
    char *origin; /* of the rule; NULL if no `block` line is behind the refusal */
    char *match;  /* the line of the normal form, or NULL likewise */
};

#define AUTO_REFUSAL AUTO(refusal_clear)

/* For gymsh, which also refuses everything while [bash] is not enabled. */
bool refuses_line(const struct rules *rules, const char *line, struct refusal *refusal);
/* For a command that is started without a shell. */
bool refuses_argv(const struct rules *rules, const struct vec *argv, struct refusal *refusal);
/* Some lines that start with "blocked", without the last newline, for the caller to free. */
char *refusal_describe(const struct refusal *refusal);
void refusal_clear(struct refusal *refusal);
