#include "run/gymsh/rules.h"

#include "lib/alloc.h"
#include "lib/json.h"

#include <string.h>

/* The comment above a rule is "name: reason", or a reason alone. */
static void describe(struct command_rule *rule, const struct setting *setting)
{
    const char *comment = setting->comment ? setting->comment : "";
    size_t length = strcspn(comment, ": \t");
    bool is_named = length > 0 && comment[length] == ':' && comment[length + 1] == ' ';
    const char *reason = is_named ? comment + length + 2 : comment;

    rule->name = is_named ? xstrndup(comment, length) : xstrdup(setting->origin);
    rule->reason = *reason ? xstrdup(reason) : xasprintf("it matches %s", setting->value);
}

static bool is_same_file(const char *origin, const char *other)
{
    const char *colon = strrchr(origin, ':');

    return colon && strncmp(origin, other, (size_t)(colon + 1 - origin)) == 0;
}

static void add_rule(struct rules *rules, const struct setting *setting)
{
    const struct command_rule *last = vec_at(&rules->list, rules->list.count - 1);
    struct command_rule *rule = xzalloc(sizeof *rule);

    rule->pattern = xstrdup(setting->value);
    rule->origin = xstrdup(setting->origin);
    rule->rank = last ? last->rank + !is_same_file(last->origin, rule->origin) : 0;
    rule->allows = strcmp(setting->key, "allow") == 0;
    describe(rule, setting);
    vec_push(&rules->list, rule);
}

static bool is_rule(const struct setting *setting)
{
    return strcmp(setting->section, "bash") == 0 &&
           (strcmp(setting->key, "block") == 0 || strcmp(setting->key, "allow") == 0);
}

static char *users_home(void)
{
    const char *home = getenv("HOME");
    size_t length = home ? strlen(home) : 0;

    while (length > 0 && home[length - 1] == '/')
        length--;
    return length > 0 ? xstrndup(home, length) : NULL;
}

void rules_from_settings(const struct settings *settings, struct rules *rules)
{
    rules->shell_enabled = settings->bash_enabled;
    rules->max_timeout_ms = settings->bash_max_timeout_ms;
    rules->home = users_home();
    VEC_EACH (const struct setting *, setting, &settings->entries) {
        if (is_rule(setting))
            add_rule(rules, setting);
    }
}

static json_t *encode_rule(const struct command_rule *rule)
{
    json_t *object = allocated(json_pack("{sisb}", "rank", rule->rank, "allows", rule->allows));

    json_set_text(object, "pattern", rule->pattern);
    json_set_text(object, "name", rule->name);
    json_set_text(object, "reason", rule->reason);
    json_set_text(object, "origin", rule->origin);
    return object;
}

char *rules_encode(const struct rules *rules)
{
    json_t *list = allocated(json_array());
    AUTO_JSON json_t *object =
        allocated(json_pack("{sbso}", "shell_enabled", rules->shell_enabled, "rules", list));

    json_set_count(object, "max_timeout_ms", rules->max_timeout_ms);
    if (rules->home)
        json_set_text(object, "home", rules->home);
    VEC_EACH (const struct command_rule *, rule, &rules->list)
        json_array_append_new(list, encode_rule(rule));
    return allocated(json_dumps(object, JSON_COMPACT));
}

int rules_decode(const char *text, struct rules *rules)
{
    AUTO_JSON json_t *object = json_loads(text, 0, NULL);
    const json_t *list = json_object_get(object, "rules");

    rules->shell_enabled = json_is_true(json_object_get(object, "shell_enabled"));
    rules->max_timeout_ms = json_get_count(object, "max_timeout_ms");
    rules->home = json_get_text(object, "home");
    JSON_EACH (item, list) {
        struct command_rule *rule =
            NEW(struct command_rule, .pattern = json_get_text(item, "pattern"),
                .name = json_get_text(item, "name"), .reason = json_get_text(item, "reason"),
                .origin = json_get_text(item, "origin"), .rank = (int)json_get_count(item, "rank"),
                .allows = json_is_true(json_object_get(item, "allows")));
        vec_push(&rules->list, rule);
        if (!rule->pattern || !rule->name || !rule->reason || !rule->origin)
            return -EINVAL;
    }
    return json_is_array(list) ? 0 : -EINVAL;
}

void rules_clear(struct rules *rules)
{
    VEC_EACH (struct command_rule *, rule, &rules->list) {
        free(rule->pattern);
        free(rule->name);
        free(rule->reason);
        free(rule->origin);
    }
    vec_free_items(&rules->list);
    free(TAKE_PTR(rules->home));
}
