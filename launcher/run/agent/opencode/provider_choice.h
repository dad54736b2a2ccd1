/* Which providers opencode will use in the sandbox. */
#pragma once

#include "lib/vec.h"
#include "run/agent/opencode/providers.h"

/* All that is known of one provider. Each object may be NULL. */
struct provider {
    const char *id;
    const json_t *config;  /* its part of the user's config */
    const json_t *options; /* the "options" of that */
    const json_t *login;
    const json_t *known; /* its entry in the catalog */
};

DEFINE_VEC(provider_vec, struct provider);

struct provider_choice {
    const struct provider_inputs *inputs;
    json_t *config;
    json_t *catalog;
    json_t *chosen;                /* an object whose keys are their IDs */
    struct provider_vec providers; /* struct provider */
};

#define AUTO_PROVIDER_CHOICE AUTO(provider_choice_clear)

/* With `warn`, logs a config that cannot be read. */
struct provider_choice provider_choice_make(const struct provider_inputs *inputs, bool warn);
/* Whether enabled_providers and disabled_providers leave it on. */
bool provider_is_enabled(const struct provider_choice *choice, const char *id);
/* Whether one of the variables in the "env" list of `entry` is forwarded. */
bool provider_has_variable(const struct provider_choice *choice, const json_t *entry);
/* The string at `key`; NULL if there is none, or it is empty. */
const char *text_at(const json_t *object, const char *key);
void provider_choice_clear(struct provider_choice *choice);
