/* Whether the rules let a command run. */
#pragma once

#include "run/gymsh/rules.h"

/* Why a command may not run. All zeros is an empty denial. */
struct denial {
    char *rule;
    char *reason;
    char *origin; /* of the rule; NULL if no `block` line is behind the denial */
    char *match;  /* the line of the normal form, or NULL if `origin` is */
};

#define AUTO_DENIAL AUTO(denial_clear)

/* Checks a command line for gymsh. All are denied while [bash] is not enabled. */
bool rules_deny_line(const struct rules *rules, const char *line, struct denial *denial);
/* Checks a command that is started without a shell. */
bool rules_deny_argv(const struct rules *rules, const struct strvec *argv, struct denial *denial);
/* Some lines that start with "blocked", without the last newline, for the caller to free. */
char *denial_describe(const struct denial *denial);
void denial_clear(struct denial *denial);
