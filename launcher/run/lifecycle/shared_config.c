#include "run/lifecycle/shared_config.h"

#include "config/settings_values.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"

#include <string.h>

static const struct setting_key *key_of(const struct setting *setting)
{
    return key_find(setting->section, setting->key);
}

static bool is_personal(const struct setting_key *key)
{
    return key == key_of_flag("--timeout") || key == key_of_flag("--env");
}

/* As it reads from any directory. */
static char *full_value(const struct setting *setting)
{
    bool is_relative = key_of(setting)->kind == KEY_BINDS && !strchr("/~$", *setting->value);
    AUTO_FREE char *here = is_relative ? getcwd(NULL, 0) : NULL;

    return here ? path_join(here, setting->value) : xstrdup(setting->value);
}

static json_t *setting_to_json(const struct setting *setting)
{
    json_t *item = allocated(json_pack("{sssssb}", "section", setting->section, "key", setting->key,
                                       "built_in", setting->built_in));
    AUTO_FREE char *value = full_value(setting);

    json_set_text(item, "value", value);
    json_set_text(item, "origin", setting->origin);
    if (setting->comment)
        json_set_text(item, "comment", setting->comment);
    return item;
}

static json_t *settings_to_json(const struct settings *settings, bool only_variables)
{
    json_t *items = allocated(json_array());

    VEC_EACH (const struct setting *, setting, &settings->entries) {
        const struct setting_key *key = key_of(setting);
        if (only_variables ? key->kind == KEY_VARIABLES : !is_personal(key))
            json_array_append_new(items, setting_to_json(setting));
    }
    return items;
}

/* They were checked when they were first read, so they are trusted as the built-in ones are. */
static int take_from_json(struct settings *settings, const json_t *item)
{
    AUTO_FREE char *section = json_get_text(item, "section");
    AUTO_FREE char *name = json_get_text(item, "key");
    AUTO_FREE char *value = json_get_text(item, "value");
    AUTO_FREE char *origin = json_get_text(item, "origin");
    AUTO_FREE char *comment = json_get_text(item, "comment");
    const struct setting_key *key = key_find(section, name);
    int r = settings_take(settings,
                          &(struct setting_input){key, value, origin, comment, TRUST_BUILT_IN});

    if (r < 0)
        return r;
    struct setting *taken = vec_at(&settings->entries, settings->entries.count - 1);
    taken->built_in = json_is_true(json_object_get(item, "built_in"));
    return 0;
}

static int settings_from_json(struct settings *settings, const json_t *items)
{
    int r = 0;

    for (size_t i = 0; r == 0 && i < json_array_size(items); i++)
        r = take_from_json(settings, json_array_get(items, i));
    return r;
}

void shared_config_publish(const struct run *run, json_t *shared_config)
{
    const struct settings *settings = &run->settings;

    json_set_text(shared_config, "version", GYM_VERSION);
    json_set_count(shared_config, "mode", settings->mode);
    json_set_count(shared_config, "reach", settings->network);
    json_set_count(shared_config, "sync", run->options.sync);
    if (backend_of(settings)->caps.joinable)
        json_object_set_new(shared_config, "settings", settings_to_json(settings, false));
}

const struct backend *shared_config_backend(const json_t *shared_config)
{
    return backend_of(&(struct settings){.mode = json_get_count(shared_config, "mode")});
}

/* By a flag or --config. What the usual files say is a default, which the session overrules. */
static bool is_asked_for(const struct setting *setting, const char *config)
{
    return starts_with(setting->origin, "--") || (config && starts_with(setting->origin, config) &&
                                                  setting->origin[strlen(config)] == ':');
}

static bool have_same_value(const struct settings *a, const struct settings *b,
                            const struct setting_key *key)
{
    const size_t sizes[] = {
        [KEY_SIZE] = sizeof(uint64_t),     [KEY_COUNT] = sizeof(uint64_t),
        [KEY_DURATION] = sizeof(uint64_t), [KEY_SWITCH] = sizeof(bool),
        [KEY_MODE] = sizeof a->mode,       [KEY_NETWORK] = sizeof(enum network_mode)};

    return memcmp((const char *)a + key->field, (const char *)b + key->field, sizes[key->kind]) ==
           0;
}

static bool has_taken(const struct settings *settings, const struct setting *wanted)
{
    AUTO_FREE char *value = full_value(wanted);

    VEC_EACH (const struct setting *, setting, &settings->entries) {
        if (key_of(setting) == key_of(wanted) && strcmp(setting->value, value) == 0)
            return true;
    }
    return false;
}

static bool has_pattern(const struct session *session, const struct setting *wanted)
{
    static const char *const keys[PATTERN_LISTS] = {
        [PATTERNS_LARGE] = "large",         [PATTERNS_HIDE] = "hide",
        [PATTERNS_HIDE_KEY] = "hide_key",   [PATTERNS_SHOW] = "show",
        [PATTERNS_SENSITIVE] = "sensitive", [PATTERNS_HIDE_CONTENT] = "hide_content",
    };

    for (size_t list = 0; list < PATTERN_LISTS; list++) {
        VEC_EACH (const char *, pattern, &session->patterns[list]) {
            if (strcmp(keys[list], wanted->key) == 0 && strcmp(pattern, wanted->value) == 0)
                return true;
        }
    }
    return false;
}

static bool is_quota(const struct setting_key *key)
{
    return key->flag && starts_with(key->flag, "--max-");
}

static int refuse(const struct setting *setting, const struct session *session)
{
    const struct setting_key *key = key_of(setting);
    bool is_flag = starts_with(setting->origin, "--");
    bool shows_value = is_flag && key_is_list(key);
    AUTO_FREE char *flag = session_flag(session);
    AUTO_FREE char *subject = is_flag ? xasprintf("%s%s%s", setting->origin, shows_value ? " " : "",
                                                  shows_value ? setting->value : "")
                                      : xasprintf("%s: %s", setting->origin, setting->key);
    AUTO_FREE char *way_on =
        is_quota(key)
            ? xasprintf("`gym limit %s %s %s` changes it", flag, key->flag, setting->value)
            : xstrdup("leave it out to join, or start the session anew with it once it has ended");

    return fail(-EINVAL, "%s cannot apply: session %s is running with other settings; %s", subject,
                session->name, way_on);
}

/* The session remembers these, and `gym limit` may have changed some since its start. */
static void take_remembered(struct settings *settings, const struct session *session)
{
    settings->limits = session->limits;
    settings->persist = session->persist;
    settings->hide_ignored = session->hide_ignored;
}

static int check_options(const struct run *run, const struct session *session,
                         const struct settings *running, bool only_view)
{
    VEC_EACH (const struct setting *, setting, &run->settings.entries) {
        const struct setting_key *key = key_of(setting);
        if (is_personal(key) || !is_asked_for(setting, run->options.settings.config))
            continue;
        if (key->kind == KEY_PATTERNS && has_pattern(session, setting))
            continue;
        bool holds = key->kind < KEY_TEXT ? have_same_value(&run->settings, running, key)
                     : only_view          ? key->kind != KEY_PATTERNS
                                          : has_taken(running, setting);
        if (!holds)
            return refuse(setting, session);
    }
    return 0;
}

int shared_config_accept(struct run *run, const struct session *session,
                         const json_t *shared_config)
{
    AUTO_FREE char *version = json_get_text(shared_config, "version");
    AUTO_JSON json_t *variables = settings_to_json(&run->settings, true);
    AUTO_SETTINGS struct settings running = {0};

    if (!version || strcmp(version, GYM_VERSION) != 0)
        return fail(-EPROTO, "session %s was started by gym %s; join it with that one",
                    session->name, version ?: "of another version");
    int r = settings_from_json(&running, json_object_get(shared_config, "settings"));
    if (r == 0)
        r = settings_from_json(&running, variables);
    running.timeout_ms = run->settings.timeout_ms;
    running.network = (enum network_mode)json_get_count(shared_config, "reach");
    /* The servers of a session in directory mode listen on the host. */
    if (!shared_config_backend(shared_config)->caps.own_network)
        running.network = NETWORK_OPEN;
    backend_choose_for_joining(&running);
    take_remembered(&running, session);
    if (r == 0)
        r = check_options(run, session, &running, false);
    if (r < 0)
        return r;
    /* The branch must keep up even if this command is the one that stays. */
    run->options.sync |= json_get_count(shared_config, "sync") != 0;
    settings_clear(&run->settings);
    run->settings = running;
    running = (struct settings){0};
    return 0;
}

int shared_config_check_view(const struct run *run, const struct session *session)
{
    struct settings running = run->settings;

    take_remembered(&running, session);
    return check_options(run, session, &running, true);
}
