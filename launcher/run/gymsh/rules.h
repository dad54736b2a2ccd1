/* The [bash] settings, in the form that match.h and gymsh need. */
#pragma once

#include "config/settings.h"
#include "lib/vec.h"

struct command_rule {
    char *pattern;
    char *name;
    char *reason;
    char *origin; /* "FILE:LINE" */
    int rank;     /* of its file; an `allow` lifts no `block` of a higher rank */
    bool allows;
};

DEFINE_VEC(command_rule_vec, struct command_rule);

/* All zeros is an empty set of rules. */
struct rules {
    bool shell_enabled;
    uint64_t max_timeout_ms;
    char *home; /* may be NULL */
    struct command_rule_vec list;
};

#define AUTO_RULES AUTO(rules_clear)

void rules_from_settings(const struct settings *settings, struct rules *rules);
/* The rules as text, in which form gymsh gets them. The caller frees it. */
char *rules_encode(const struct rules *rules);
/* -EINVAL unless rules_encode() made `text`. */
int rules_decode(const char *text, struct rules *rules);
void rules_clear(struct rules *rules);
