/* gym config: the settings in force, each with its origin. */
#include "cmd/commands.h"
#include "cmd/run_help.h"
#include "config/settings.h"
#include "config/settings_keys.h"
#include "lib/alloc.h"
#include "lib/duration.h"
#include "lib/log.h"
#include "lib/options.h"
#include "lib/quote.h"
#include "review/changes/find_project.h"

#include <inttypes.h>
#include <string.h>

enum {
    ORIGIN_COLUMN = 44
};

static const char USAGE[] =
    "Usage: gym config [-C DIR] [OPTIONS]\n"
    "\n"
    "Prints the settings that `gym run` would have with these options, each with its origin.\n"
    "The values of `env` are left out.\n";

static const char EXAMPLES[] = "Examples:\n"
                               "  gym config | grep -v '# default$'\n"
                               "  gym config --config .gym.ini --max-disk 2G\n";

struct config_options {
    struct settings_flags flags;
    const char *dir;
    bool only_dir;
    bool help;
};

static void config_options_clear(struct config_options *options)
{
    settings_flags_clear(&options->flags);
}

static bool take_flag(struct option_reader *reader, const char *flag, struct settings_flags *flags)
{
    bool is_valued = settings_flag_form(flag) == FLAG_VALUED;

    if (!(is_valued ? option_with_value(reader, flag) : option_is(reader, flag)))
        return false;
    reader->error = settings_flag(flags, flag, reader->value);
    return true;
}

static bool take_setting(struct option_reader *reader, struct settings_flags *flags)
{
    EACH_KEY (key) {
        if (key->flag && take_flag(reader, key->flag, flags))
            return true;
    }
    return take_flag(reader, "--no-network", flags) || take_flag(reader, "--config", flags);
}

static int parse(char **words, struct config_options *options)
{
    struct option_reader reader = {.rest = words};

    while (option_next(&reader)) {
        if (reader.is_operand)
            return fail(-EINVAL, "unexpected '%s'; see `gym config --help`", reader.word);
        if (option_with_value(&reader, "-C"))
            options->dir = reader.value;
        else if (option_is(&reader, "--only-dir"))
            options->only_dir = true;
        else if (option_is(&reader, "--help") || option_is(&reader, "-h"))
            options->help = true;
        else if (!take_setting(&reader, &options->flags))
            option_refuse(&reader, "; see `gym config --help`");
    }
    return reader.error;
}

/* In the largest unit that is exact, as a settings file would have it. */
static char *size_text(uint64_t bytes)
{
    const char *unit = " KMGT";

    for (; bytes > 0 && bytes % 1024 == 0 && unit[1]; unit++)
        bytes /= 1024;
    return xasprintf("%" PRIu64 "%.*s", bytes, *unit != ' ', unit);
}

/* From the field, not from what was typed: another key may have overruled that. */
static char *value_in_force(const struct settings *settings, const struct key *key)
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

static void print_list(const struct settings *settings, const struct key *key)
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
            AUTO_FREE char *value = value_in_force(settings, key);
            print_line(latest, value);
        }
    }
}

int command_config(UNUSED int argc, char **argv)
{
    AUTO(config_options_clear) struct config_options options = {.dir = "."};
    AUTO_SETTINGS struct settings settings = {0};
    AUTO_FREE char *project = NULL;

    if (parse(argv + 1, &options) < 0)
        return EXIT_USAGE;
    if (options.help)
        return printf("%s\n%s\n%s", USAGE, SETTING_OPTIONS_HELP, EXAMPLES) < 0 ? EXIT_FAILURE
                                                                               : EXIT_SUCCESS;
    if (project_find(options.dir, options.only_dir, &project) < 0 ||
        settings_load(project, &options.flags, &settings) < 0)
        return EXIT_FAILURE;
    print_settings(&settings);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
