/*
 * Joins a session that is running. Its settings hold for the command that joins, which has only its
 * own time limit and variables.
 */
#include "config/settings_values.h"
#include "lib/alloc.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/merge/review_lock.h"
#include "run/lifecycle/steps.h"
#include "run/sandbox/join/join_group.h"
#include "session/event_log.h"
#include "session/session_dir.h"

#include <stdio.h>
#include <string.h>

enum {
    TIMEOUT_MS = 3000,
    RETRY_MS = 10,
};

static const struct setting_key *key_of(const struct setting *setting)
{
    return key_find(setting->section, setting->key);
}

/* Whether each command has its own value of the key. */
static bool is_personal(const struct setting_key *key)
{
    return key == key_of_flag("--timeout") || key == key_of_flag("--env") ||
           key == key_of_flag("--max-memory") || key == key_of_flag("--max-processes");
}

/* The setting's value, in a form that means the same in any working directory. */
static char *full_value(const struct setting *setting)
{
    bool is_relative = key_of(setting)->kind == KEY_BINDS && !strchr("/~$", *setting->value);
    AUTO_FREE char *here = is_relative ? getcwd(NULL, 0) : NULL;

    return here ? path_join(here, setting->value) : xstrdup(setting->value);
}

static json_t *settings_to_json(const struct settings *settings, bool only_variables)
{
    json_t *items = allocated(json_array());

    VEC_EACH (const struct setting *, setting, &settings->entries) {
        const struct setting_key *key = key_of(setting);
        if (only_variables ? key->kind != KEY_VARIABLES : is_personal(key))
            continue;
        json_t *item = allocated(json_pack("{sssssb}", "section", setting->section, "key",
                                           setting->key, "built_in", setting->built_in));
        AUTO_FREE char *value = full_value(setting);
        json_set_text(item, "value", value);
        json_set_text(item, "origin", setting->origin);
        if (setting->comment)
            json_set_text(item, "comment", setting->comment);
        json_array_append_new(items, item);
    }
    return items;
}

/* The settings were checked when they were first read, so they are trusted like built-in ones. */
static int settings_from_json(struct settings *settings, const json_t *items)
{
    JSON_EACH (item, items) {
        AUTO_FREE char *value = json_get_text(item, "value");
        AUTO_FREE char *origin = json_get_text(item, "origin");
        AUTO_FREE char *comment = json_get_text(item, "comment");
        const struct setting_key *key =
            key_find(json_string_at(item, "section"), json_string_at(item, "key"));
        int r = settings_take(settings,
                              &(struct setting_input){key, value, origin, comment, TRUST_BUILT_IN});
        if (r < 0)
            return r;
        struct setting *taken = vec_at(&settings->entries, settings->entries.count - 1);
        taken->built_in = json_is_true(json_object_get(item, "built_in"));
    }
    return 0;
}

/* The summary is of all that has happened since the first command began, whichever prints it. */
void share_start(struct run *run)
{
    const struct settings *settings = &run->settings;
    json_t *config = run->join_group.shared_config;

    json_set_text(config, "version", GYM_VERSION);
    json_set_count(config, "mode", settings->mode);
    json_set_count(config, "reach", settings->network);
    json_set_count(config, "sync", run->options.sync);
    json_object_set_new(config, SHARED_EARLIER_REFUSALS,
                        event_log_read(run->session, "host_refused"));
    json_object_set_new(config, SHARED_EARLIER_QUOTA_HITS, event_log_read(run->session, "quota"));
    if (backend_of(settings)->caps.joinable)
        json_object_set_new(config, "settings", settings_to_json(settings, false));
}

/* Whether a flag or --config gives the setting. The usual files only give defaults. */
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

static bool has_entry(const struct settings *settings, const struct setting *wanted)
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
    for (enum pattern_list list = 0; list < PATTERN_LISTS; list++) {
        if (strcmp(pattern_list_key(list), wanted->key) == 0)
            return strvec_lists(&session->patterns[list], wanted->value);
    }
    return false;
}

/* Whether `gym allow` has added this host since the session's start. */
static bool was_allowed(const struct session *session, const struct setting *wanted)
{
    AUTO_REMEMBERED struct remembered_vec options = {0};

    if (key_of(wanted) == key_of_flag("--allow-host"))
        remembered_read(session, &options);
    VEC_EACH (const struct remembered *, option, &options) {
        if (remembered_is(option, "--allow-host") && strcmp(option->value, wanted->value) == 0)
            return true;
    }
    return false;
}

static int refuse_setting(const struct setting *setting, const struct session *session)
{
    const struct setting_key *key = key_of(setting);
    bool is_flag = starts_with(setting->origin, "--");
    bool shows_value = is_flag && key_is_list(key);
    AUTO_FREE char *flag = session_flag(session);
    AUTO_FREE char *subject = is_flag ? xasprintf("%s%s%s", setting->origin, shows_value ? " " : "",
                                                  shows_value ? setting->value : "")
                                      : xasprintf("%s: %s", setting->origin, setting->key);
    AUTO_FREE char *value = quote_shell(setting->value);
    AUTO_FREE char *remedy =
        key == key_of_flag("--allow-host") ? xasprintf("`gym allow %s %s` adds it", flag, value)
        : key->flag && starts_with(key->flag, "--max-")
            ? xasprintf("`gym limit %s %s %s` changes it", flag, key->flag, setting->value)
            : xstrdup("leave it out to join, or start the session anew with it once it has ended");

    return fail(-EINVAL, "%s cannot apply: session %s is running with other settings; %s", subject,
                session->name, remedy);
}

/*
 * Refuses an option that asks for something other than what is `running`. Where there is
 * `only_view`, as under `gymfs mount`, the command gets its own sandbox as it asks.
 */
static int check_options(const struct run *run, struct settings *running, bool only_view)
{
    const struct session *session = run->session;

    /* The session remembers these, and `gym limit` may have changed some since its start. */
    running->limits = session->limits;
    running->persist = session->persist;
    running->hide_ignored = session->hide_ignored;
    VEC_EACH (const struct setting *, setting, &run->settings.entries) {
        const struct setting_key *key = key_of(setting);
        if (is_personal(key) || !is_asked_for(setting, run->options.settings.config))
            continue;
        bool holds;
        if (key->kind < KEY_TEXT)
            holds = have_same_value(&run->settings, running, key);
        else if (key->kind == KEY_PATTERNS)
            holds = has_pattern(session, setting) || (!only_view && has_entry(running, setting));
        else
            holds = only_view || has_entry(running, setting) || was_allowed(session, setting);
        if (!holds)
            return refuse_setting(setting, session);
    }
    return 0;
}

/* Puts the first command's settings, for `backend`, in place of run->settings. */
static int adopt_settings(struct run *run, const json_t *config, const struct backend *backend)
{
    AUTO_JSON json_t *variables = settings_to_json(&run->settings, true);
    AUTO_SETTINGS struct settings running = {0};

    if (settings_from_json(&running, json_object_get(config, "settings")) < 0 ||
        settings_from_json(&running, variables) < 0)
        return -EINVAL;
    running.timeout_ms = run->settings.timeout_ms;
    running.max_memory = run->settings.max_memory;
    running.max_processes = run->settings.max_processes;
    /* The servers of a session without a network of its own listen on the host. */
    running.network = backend->caps.own_network ? json_get_count(config, "reach") : NETWORK_OPEN;
    running.mode = json_get_count(config, "mode");
    backend_choose_for_joining(&running);
    int r = check_options(run, &running, false);
    if (r < 0)
        return r;
    /* The branch must keep up even if this command is the one that stays. */
    run->options.sync |= json_get_count(config, "sync") != 0;
    settings_clear(&run->settings);
    run->settings = running;
    running = (struct settings){0};
    return 0;
}

static int refuse_backend(const struct session *session, const struct backend *backend)
{
    AUTO_FREE char *project = quote_shell(session->project);
    AUTO_FREE char *flag = session_flag(session);

    if (backend->caps.has_view)
        return fail(-EBUSY,
                    "session %s is running in a container, which ends with its command, so gym "
                    "cannot join it; `gym diff %s` shows its work meanwhile, and a session that is "
                    "started with --mode process can be joined",
                    session->name, flag);
    return fail(-EBUSY,
                "session %s is running in the mode none, which has no view to join; `cd %s` "
                "takes you to its files, or choose another session with -n",
                session->name, project);
}

/* It takes a mount namespace to keep a copy of a view that may leave the host at any time. */
static int check_can_copy_view(struct run *run, const char *view)
{
    /* The mode that the session remembers is that of its first command. */
    if (vec_scan_by(&run->recalled, flag, "--mode"))
        backend_choose_for_joining(&run->settings);

    const struct backend *backend = backend_of(&run->settings);
    AUTO_FREE char *word = quote_shell(view);

    if (backend->caps.can_join)
        return 0;
    return fail(-EBUSY,
                "session %s is running, and the mode %s cannot join it; use --mode process, or "
                "work in its view with `cd %s`",
                run->session->name, backend->name, word);
}

/* Joins the commands of a join server that has admitted this one. */
static int join_commands(struct run *run)
{
    const json_t *config = run->join_group.shared_config;
    const char *version = json_string_at(config, "version");
    AUTO_FREE char *view = json_get_text(config, SHARED_HOST_VIEW);

    if (!version || strcmp(version, GYM_VERSION) != 0)
        return fail(-EPROTO, "session %s was started by gym %s; join it with that one",
                    run->session->name, version ?: "of another version");
    const struct backend *backend =
        backend_of(&(struct settings){.mode = json_get_count(config, "mode")});
    if (!backend->caps.joinable) {
        /* Such a join server has not counted this command in. */
        close_fd(&run->join_group.server);
        return refuse_backend(run->session, backend);
    }
    if (view && check_can_copy_view(run, view) < 0)
        return -EBUSY;
    return adopt_settings(run, config, backend);
}

static int join_mounted_view(struct run *run, const char *view)
{
    json_set_text(run->join_group.shared_config, SHARED_MOUNTED_VIEW, view);
    if (check_can_copy_view(run, view) < 0)
        return -EBUSY;
    struct settings running = run->settings;
    return check_options(run, &running, true);
}

/* Returns 1 once joined, and 0 if what holds the session cannot be joined. */
static int try_to_join(struct run *run)
{
    const struct session *session = run->session;
    int r = join_group_enter(&run->join_group);

    if (r == -EPERM)
        return fail(r,
                    "session %s can be joined only by the user and group that started it, from "
                    "outside any sandbox or container",
                    session->name);
    if (r < 0 && r != -ECONNREFUSED)
        return fail_errno(r, "cannot join session %s", session->name);
    AUTO_FREE char *view = r < 0 ? host_mounts_find_view(session->dir) : NULL;
    if (r < 0 && !view)
        return 0;
    r = view ? join_mounted_view(run, view) : join_commands(run);
    if (r < 0)
        return r;
    if (run->options.discard)
        return fail(-EINVAL,
                    "session %s is running, and --discard would drop the work of what runs there; "
                    "leave it out to join, or choose another session with -n",
                    session->name);
    if (!run->options.quiet)
        fprintf(stderr, "Joining the running session %s.\n", session->name);
    return 1;
}

/* A merge holds a session for a while, and so does the daemon of a gym that was just killed. */
static int keep_trying_to_join(struct run *run)
{
    for (int waited = 0; waited < TIMEOUT_MS && session_is_running(run->session);
         waited += RETRY_MS) {
        int r = try_to_join(run);
        if (r != 0)
            return r;
        r = review_lock_wait(run->session);
        if (r < 0)
            return r;
        usleep(RETRY_MS * 1000);
    }
    return 0;
}

/* If something is wrong with the directory or the project, session_start() says so later. */
int join_if_running(struct run *run, const char *dir)
{
    struct join_group *group = &run->join_group;

    if (path_is_within(dir, run->project))
        return 0;
    int r = join_group_lock(group, dir);
    if (r == -EINTR)
        return fail(r, "interrupted while waiting for session %s", path_basename(dir));
    if (r < 0 || faccessat(group->lock, MANIFEST_NAME, F_OK, 0) < 0 ||
        !session_dir_is_locked(group->lock))
        return 0;
    r = session_open(dir, &run->session);
    if (r < 0)
        return r;
    group->session = run->session;
    r = strcmp(run->session->project, run->project) == 0 ? keep_trying_to_join(run) : 0;
    if (r != 0)
        return r < 0 ? r : 0;
    group->session = NULL;
    session_release(&run->session);
    return 0;
}
