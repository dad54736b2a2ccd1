/* A command in a cloud has its image's variables, and of this machine's only those of --env. */
#include "config/auto_mode.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "run/agent/provider.h"
#include "run/lifecycle/steps.h"

#include <ctype.h>
#include <string.h>

static bool holds_model_key(const char *name)
{
    json_t *providers = providers_known();

    JSON_EACH_KEY (id, providers) {
        JSON_EACH (word, json_object_get(json_object_get(providers, id), "variables")) {
            if (strcmp(json_string_value(word), name) == 0)
                return true;
        }
    }
    return false;
}

static bool is_shell_name(const char *name)
{
    const char *at = name;

    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return !*at && !isdigit((unsigned char)*name);
}

void choose_remote_variables(const struct settings *settings, struct sandbox_spec *spec)
{
    vec_push(&spec->remote_variables, xstrdup("GYM_ATTEMPT"));
    VEC_EACH (const struct setting *, entry, &settings->env) {
        AUTO_FREE char *name = xstrndup(entry->value, strcspn(entry->value, "="));
        const char *value = env_find(&spec->env, name);
        if (value && (has_cloud_key(value) || holds_model_key(name)))
            log_warning("%s: %s holds a key, so commands in the cloud do not get it", entry->origin,
                        name);
        else if (value && is_shell_name(name))
            vec_push(&spec->remote_variables, TAKE_PTR(name));
    }
}
