#include "run/agent/opencode/provider_choice.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "run/agent/opencode/jsonc.h"
#include "run/agent/opencode/provider_catalog.h"
#include "run/agent/opencode/provider_config.h"

#include <string.h>

#define DEFAULT_PROVIDER "opencode"

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text && *text ? text : NULL;
}

static bool lists(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *item = json_string_value(json_array_get(array, i));
        if (item && strcmp(item, text) == 0)
            return true;
    }
    return false;
}

bool provider_is_enabled(const struct provider_choice *choice, const char *id)
{
    const json_t *only = json_object_get(choice->config, "enabled_providers");

    return (!json_is_array(only) || lists(only, id)) &&
           !lists(json_object_get(choice->config, "disabled_providers"), id);
}

bool provider_has_variable(const struct provider_choice *choice, const json_t *entry)
{
    const json_t *names = json_object_get(entry, "env");

    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && env_value(choice->inputs->env, name))
            return true;
    }
    return false;
}

static void choose(struct provider_choice *choice, const char *id)
{
    if (id && provider_is_enabled(choice, id))
        json_object_set_new(choice->chosen, id, json_true());
}

static void choose_keys(struct provider_choice *choice, const json_t *object)
{
    AUTO_JSON json_t *copy = json_deep_copy(object);
    const char *id;
    json_t *value;

    json_object_foreach (copy, id, value)
        choose(choice, id);
}

/* A model's name is PROVIDER/MODEL. */
static void choose_by_model(struct provider_choice *choice, const char *model)
{
    const char *slash = model ? strchr(model, '/') : NULL;
    AUTO_FREE char *id = slash ? xstrndup(model, (size_t)(slash - model)) : NULL;

    choose(choice, id);
}

static void choose_by_config(struct provider_choice *choice)
{
    const char *name;
    json_t *agent;

    choose_keys(choice, json_object_get(choice->config, "provider"));
    choose_by_model(choice, text_at(choice->config, "model"));
    choose_by_model(choice, text_at(choice->config, "small_model"));
    json_object_foreach (json_object_get(choice->config, "agent"), name, agent)
        choose_by_model(choice, text_at(agent, "model"));
}

static void choose_by_variables(struct provider_choice *choice)
{
    const char *id;
    json_t *entry;

    json_object_foreach (choice->catalog, id, entry) {
        if (provider_has_variable(choice, entry))
            choose(choice, id);
    }
}

/* opencode's own provider needs no login, so the model used last may be the only sign of it. */
static bool used_default_last(const struct provider_choice *choice)
{
    AUTO_FREE char *path = user_path(USER_STATE, "opencode/model.json");
    AUTO_JSON json_t *models = NULL;

    if (text_at(choice->config, "model") || !path || jsonc_load(path, &models, NULL) < 0)
        return false;
    const char *id = text_at(json_array_get(json_object_get(models, "recent"), 0), "providerID");
    return id && strcmp(id, DEFAULT_PROVIDER) == 0;
}

static bool is_unknown_key(const struct provider_choice *choice, const char *variable)
{
    AUTO_FREE char *name = xstrndup(variable, strcspn(variable, "="));
    const char *id;
    json_t *entry;

    json_object_foreach (choice->catalog, id, entry) {
        if (lists(json_object_get(entry, "env"), name))
            return false;
    }
    return strstr(name, "KEY") || strstr(name, "TOKEN") || strstr(variable, "_PAT=");
}

static struct provider describe(const struct provider_choice *choice, const char *id)
{
    const json_t *config = json_object_get(json_object_get(choice->config, "provider"), id);

    return (struct provider){id, config, json_object_get(config, "options"),
                             json_object_get(choice->inputs->logins, id),
                             json_object_get(choice->catalog, id)};
}

static bool needs_cached_catalog(const struct provider_choice *choice)
{
    const char *id;
    json_t *value;

    json_object_foreach (choice->chosen, id, value) {
        struct provider provider = describe(choice, id);
        if (!provider.known && !text_at(provider.options, "baseURL"))
            return true;
    }
    VEC_EACH (const char *, variable, choice->inputs->env) {
        if (is_unknown_key(choice, variable))
            return true;
    }
    return false;
}

struct provider_choice provider_choice_make(const struct provider_inputs *inputs, bool warn)
{
    struct provider_choice choice = {.inputs = inputs,
                                     .config = provider_config_load(inputs->env, warn),
                                     .catalog = catalog_built_in(),
                                     .chosen = allocated(json_object())};
    const char *id;
    json_t *value;

    choose_by_model(&choice, inputs->model);
    choose_by_config(&choice);
    choose_keys(&choice, inputs->logins);
    if (needs_cached_catalog(&choice))
        catalog_add_cached(choice.catalog);
    choose_by_variables(&choice);
    if (json_object_size(choice.chosen) == 0 || used_default_last(&choice))
        choose(&choice, DEFAULT_PROVIDER);
    json_object_foreach (choice.chosen, id, value) {
        struct provider *provider = xzalloc(sizeof *provider);
        *provider = describe(&choice, id);
        vec_push(&choice.providers, provider);
    }
    return choice;
}

void provider_choice_clear(struct provider_choice *choice)
{
    vec_free_items(&choice->providers);
    json_decref(choice->chosen);
    json_decref(choice->catalog);
    json_decref(choice->config);
}
