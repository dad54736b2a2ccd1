/* gym config: the settings in force, each with its origin. */
#include "cmd/commands.h"
#include "cmd/find_session.h"
#include "cmd/run_options.h"
#include "config/settings.h"
#include "config/settings_keys.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "lib/units.h"

#include <inttypes.h>
#include <string.h>

enum {
    ORIGIN_COLUMN = 44
};

/* In the largest unit that is exact, as a settings file would have it. */
static char *size_text(uint64_t bytes)
{
    const char *unit = " KMGT";

    for (; bytes > 0 && bytes % 1024 == 0 && unit[1]; unit++)
        bytes /= 1024;
    return xasprintf("%" PRIu64 "%.*s", bytes, *unit != ' ', unit);
}

/* From the field, not from what was typed: another key may have overruled that. */
static char *value_in_force(const struct settings *settings, const struct setting_key *key)
{
    const void *field = (const char *)settings + key->field;
    const uint64_t *number = field;

    switch (key->kind) {
    case KEY_SIZE:
        return size_text(*number);
    case KEY_COUNT:
        return xasprintf("%" PRIu64, *number);
    case KEY_DURATION:
        return xstrdup(*number ? duration_format(*number).text : "0");
    case KEY_SWITCH:
        return xstrdup(*(const bool *)field ? "true" : "false");
    case KEY_MODE:
        return xstrdup(mode_name(settings->mode));
    case KEY_NETWORK:
        return xstrdup(settings->network == NETWORK_OPEN ? "true" : "false");
    default:
        return xstrdup(*(const char *const *)field);
    }
}

static void print_line(const struct setting *setting, const char *value)
{
    AUTO_FREE char *assignment = xasprintf("%s = %s", setting->key, value);
    AUTO_FREE char *line = xasprintf("%-*s # %s\n", ORIGIN_COLUMN - 1, assignment,
                                     setting->built_in ? "default" : setting->origin);

    print_escaped(stdout, line, strlen(line));
}

static void print_list(const struct settings *settings, const struct setting_key *key)
{
    VEC_EACH (const struct setting *, setting, &settings->entries) {
        if (strcmp(setting->section, key->section) != 0 || strcmp(setting->key, key->name) != 0)
            continue;
        const char *equals = key->kind == KEY_VARIABLES ? strchr(setting->value, '=') : NULL;
        AUTO_FREE char *value =
            equals ? xasprintf("%.*s=(hidden)", (int)(equals - setting->value), setting->value)
                   : xstrdup(setting->value);
        print_line(setting, value);
    }
}

static void print_settings(const struct settings *settings)
{
    EACH_KEY (key) {
        const struct setting *latest = settings_latest(settings, key->section, key->name);
        if (key == KEYS || strcmp(key->section, key[-1].section) != 0)
            printf("%s[%s]\n", key == KEYS ? "" : "\n", key->section);
        if (key_is_list(key)) {
            print_list(settings, key);
        } else if (latest) {
            bool is_share = key->kind == KEY_SIZE && ends_with(latest->value, "%");
            AUTO_FREE char *value =
                is_share ? xstrdup(latest->value) : value_in_force(settings, key);
            print_line(latest, value);
        }
        if (settings->limits.has_allowance && strcmp(key->name, limit_key(LIMIT_DISK)) == 0)
            puts("# Ignored files, .git and HOME have up to 20G more, until this is set.");
    }
}

static const struct option OPTIONS[] = {
    {"-n", "--name", "NAME", "with the options that this session remembers",
     OPTION_ONCE(struct run_options, session.name)},
    {NULL, "--session-dir", "DIR", "the same, for a session on any disk",
     OPTION_ONCE(struct run_options, session.dir)},
    {.include = SETTING_OPTIONS},
    {0},
};

static int recall_named(struct run *run)
{
    const struct session_choice *choice = &run->options.session;
    AUTO_SESSION struct session *session = NULL;

    if (!choice->name && !choice->dir)
        return 0;
    int r = session_choose(choice, run->project, AMBIGUOUS_NEVER, false, &session);
    if (r < 0)
        return r;
    free(run->project);
    run->project = xstrdup(session->project);
    run->start_dir = xstrdup(session->project);
    return run_recall(run, session);
}

static int show_config(const struct command *command, char **words)
{
    AUTO_RUN struct run run = {.options.dir = "."};
    struct run_options *options = &run.options;
    int status;

    if (!command_parse(command, words, options, NULL, &status))
        return status;
    if (project_find(options->dir, options->only_dir, &run.project) < 0 || recall_named(&run) < 0 ||
        settings_load(run.project, &options->settings, &run.settings) < 0)
        return EXIT_FAILURE;
    print_settings(&run.settings);
    return EXIT_SUCCESS;
}

const struct command CONFIG_COMMAND = {
    .name = "config",
    .summary = "the settings in force, each with its origin",
    .usage =
        "Usage: gym config [-C DIR] [-n NAME] [OPTIONS]\n"
        "\n"
        "Prints the settings that `gym run` would have with these options, each with its origin.\n"
        "The values of `env` are left out.\n",
    .options = OPTIONS,
    .examples = "  gym config | grep -v '# default$'\n"
                "  gym config --config .gym.ini --max-disk 2G\n",
    .run = show_config,
};
