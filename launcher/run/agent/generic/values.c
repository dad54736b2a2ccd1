#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/str.h"
#include "run/agent/generic/generic.h"

#include <fnmatch.h>

/* As in bash, ${NAME: -N} is the last N characters. */
static const char *blank_value(const struct setup *setup, char *blank)
{
    char *count = blank;
    const char *name = strsep(&count, ":");
    const char *value = json_string_at(setup->blanks, name) ?: env_find(&setup->spec->env, name);
    long offset = count ? strtol(count, NULL, 10) : 0;

    if (!value)
        return "";
    return offset < 0 && offset > -(long)strlen(value) ? strchr(value, '\0') + offset : value;
}

char *fill_blanks(const struct setup *setup, const char *text)
{
    struct buf filled = {0};

    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));) {
        AUTO_FREE char *blank = xstrndup(open + 2, (size_t)(close - open - 2));
        buf_add(&filled, text, (size_t)(open - text));
        buf_add_string(&filled, blank_value(setup, blank));
        text = close + 1;
    }
    buf_add_string(&filled, text);
    return buf_take(&filled);
}

json_t *fill_json_blanks(const struct setup *setup, json_t *value)
{
    if (json_is_string(value)) {
        AUTO_FREE char *text = fill_blanks(setup, json_string_value(value));
        return json_string(text);
    }
    if (!json_is_array(value) && !json_is_object(value))
        return json_incref(value);
    json_t *filled = allocated(json_is_array(value) ? json_array() : json_object());
    JSON_EACH (item, value)
        json_array_append_new(filled, fill_json_blanks(setup, item));
    JSON_EACH_KEY (key, value) {
        AUTO_FREE char *name = fill_blanks(setup, key);
        json_object_set_new(filled, name, fill_json_blanks(setup, json_object_get(value, key)));
    }
    return filled;
}

static void find_nodes(json_t *node, const char *path, struct json_vec *nodes)
{
    AUTO_FREE char *pattern = xstrndup(path, strcspn(path, "/"));
    const char *rest = path + strlen(pattern);

    if (!*path) {
        vec_push(nodes, node);
        return;
    }
    JSON_EACH_KEY (name, node) {
        if (fnmatch(pattern, name, 0) == 0 && !json_is_null(json_object_get(node, name)))
            find_nodes(json_object_get(node, name), rest + (*rest == '/'), nodes);
    }
}

void source_nodes(const struct setup *setup, const char *source, struct json_vec *nodes)
{
    AUTO_FREE char *file = xstrndup(source, strcspn(source, ":"));
    const struct config *config = source[strlen(file)] ? config_find(setup, file) : NULL;

    if (config)
        find_nodes(config->value, source + strlen(file) + 1, nodes);
}

/*
 * An agent sets the variables in its config's `env` over those that it was started with, but takes
 * those of a .env file only where it has none.
 */
static const char *variable_value(const struct setup *setup, const char *name)
{
    const char *value = env_find(&setup->spec->env, name) ?: env_get(name);

    VEC_EACH (const struct config *, config, &setup->configs) {
        const char *own = json_string_at(json_object_get(config->value, "env"), name);
        if (own && (!value || config_format_of(config->target) != CONFIG_ENV))
            value = own;
    }
    return value;
}

const char *source_text(const struct setup *setup, const char *source)
{
    AUTO_VEC struct json_vec nodes = {0};

    if (strstr(source, "://"))
        return source;
    source_nodes(setup, source, &nodes);
    const char *text =
        *source == '$' ? variable_value(setup, source + 1) : json_string_value(vec_at(&nodes, 0));
    return text && *text ? text : NULL;
}

static bool source_holds(const struct setup *setup, const char *condition)
{
    AUTO_FREE char *source = xstrndup(condition, strcspn(condition, "="));
    const char *text = source_text(setup, source);
    AUTO_VEC struct json_vec nodes = {0};

    if (condition[strlen(source)])
        return text && fnmatch(condition + strlen(source) + 1, text, 0) == 0;
    source_nodes(setup, source, &nodes);
    return text ? strcmp(text, "0") != 0 && strcmp(text, "false") != 0 : nodes.count > 0;
}

static bool condition_holds(const struct setup *setup, const char *word)
{
    const struct agent_request *request = setup->request;
    const struct settings *settings = setup->settings;
    const struct {
        const char *name;
        bool holds;
    } states[] = {
        {"once", request->interface == AGENT_ONCE},
        {"tui", request->interface == AGENT_TUI},
        {"resume", request->resumes},
        {"confined", setup->spec->caps.own_root},
        {"cloud", setup->spec->caps.is_remote},
        {"bash", settings->bash_enabled},
        {"write", settings->write_enabled},
        {"read", settings->read_enabled},
        {"lend", settings->lend_logins},
    };

    if (*word == '!')
        return !condition_holds(setup, word + 1);
    if (*word == '-')
        return request_has_option(request, word);
    if ((*word == '/' || *word == '~') && !strchr(word, ':')) {
        AUTO_FREE char *path = user_expand(word);
        return access(path, F_OK) == 0;
    }
    for (size_t i = 0; i < LENGTH(states); i++) {
        if (strcmp(word, states[i].name) == 0)
            return states[i].holds;
    }
    return source_holds(setup, word);
}

void list_headings(const struct setup *setup, const char *section, struct strvec *headings)
{
    VEC_EACH (const struct definition_line *, line, &setup->definition->lines) {
        AUTO_FREE char *heading =
            xasprintf("%s%s%s", section, *line->label ? " " : "", line->label);
        AUTO_OWNED struct strvec conditions = {0};
        bool holds = strcmp(line->section, section) == 0 && !strvec_lists(headings, heading);
        if (holds)
            definition_words(setup->definition, heading, "when", &conditions);
        VEC_EACH (const char *, condition, &conditions)
            holds = holds && condition_holds(setup, condition);
        if (holds)
            vec_push(headings, TAKE_PTR(heading));
    }
}
