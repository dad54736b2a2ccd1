/* The [bash] settings, in the form that the verdict and gymsh need. */
#pragma once

#include "config/settings.h"
#include "lib/vec.h"

struct rule {
    char *pattern;
    char *name;
    char *reason;
    char *origin; /* "FILE:LINE" */
    int rank;     /* of its file; an `allow` lifts no `block` of a higher rank */
    bool allows;
};

DEFINE_VEC(rule_vec, struct rule);

/* All zeros is an empty one. */
struct rules {
    bool shell_enabled;
    uint64_t max_timeout_ms;
    char *home; /* may be NULL */
    struct rule_vec list;
};

#define AUTO_RULES AUTO(rules_clear)

void rules_from_settings(const struct settings *settings, struct rules *rules);
/* As text for rules_decode(), which the caller frees. This is how gymsh gets them. */
char *rules_encode(const struct rules *rules);
/* -EINVAL unless rules_encode() made `text`. */
int rules_decode(const char *text, struct rules *rules);
void rules_clear(struct rules *rules);
