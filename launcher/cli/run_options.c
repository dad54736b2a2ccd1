/* Not getopt_long(), which takes abbreviations and cannot leave unknown options as they are. */
#include "cli/run_options.h"

#include "base/alloc.h"
#include "base/log.h"
#include "sandbox/binds.h"

#include <string.h>

enum option_id {
    OPTION_ONLY_DIR,
    OPTION_NETWORK,
    OPTION_NO_NETWORK,
    OPTION_PERSIST,
    OPTION_DISCARD,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_UNSUPPORTED,

    /* These take a value. */
    OPTION_NAME,
    OPTION_SESSION_DIR,
    OPTION_DIR,
    OPTION_MODE,
    OPTION_TIMEOUT,
    OPTION_BIND_RO,
    OPTION_BIND_RW,
    OPTION_ENV,
    OPTION_CONFIG,
    OPTION_MAX_FILE_SIZE,
    OPTION_MAX_DISK,
    OPTION_MAX_FILES,
};

static const struct option {
    const char *flag;
    enum option_id id;
} OPTIONS[] = {
    {"--only-dir", OPTION_ONLY_DIR},
    {"--network", OPTION_NETWORK},
    {"--no-network", OPTION_NO_NETWORK},
    {"--persist", OPTION_PERSIST},
    {"--discard", OPTION_DISCARD},
    {"-q", OPTION_QUIET},
    {"-h", OPTION_HELP},
    {"--help", OPTION_HELP},
    {"-n", OPTION_NAME},
    {"--name", OPTION_NAME},
    {"--session-dir", OPTION_SESSION_DIR},
    {"-C", OPTION_DIR},
    {"--dir", OPTION_DIR},
    {"--cwd", OPTION_DIR},
    {"--mode", OPTION_MODE},
    {"--timeout", OPTION_TIMEOUT},
    {"--bind-ro", OPTION_BIND_RO},
    {"--bind-rw", OPTION_BIND_RW},
    {"--env", OPTION_ENV},
    {"--config", OPTION_CONFIG},
    {"--max-file-size", OPTION_MAX_FILE_SIZE},
    {"--max-disk", OPTION_MAX_DISK},
    {"--max-files", OPTION_MAX_FILES},
    /* Someone who gives these counts on them, so they must not pass for opencode's. */
    {"--allow-host", OPTION_UNSUPPORTED},
    {"--publish", OPTION_UNSUPPORTED},
    {"--sync", OPTION_UNSUPPORTED},
    {"--image", OPTION_UNSUPPORTED},
    {"--hide", OPTION_UNSUPPORTED},
    {"--show", OPTION_UNSUPPORTED},
    {"--hide-ignored", OPTION_UNSUPPORTED},
};

static bool takes_value(const struct option *option)
{
    return option->id >= OPTION_NAME;
}

/* Also finds a value in the same word: --name=VALUE, -nVALUE. */
static const struct option *find_option(char *word, char **value)
{
    for (const struct option *option = OPTIONS; option < OPTIONS + LENGTH(OPTIONS); option++) {
        size_t length = strlen(option->flag);
        if (strncmp(word, option->flag, length) != 0)
            continue;
        char *rest = word + length;
        if (!*rest || *rest == '=' || (length == 2 && takes_value(option))) {
            *value = *rest ? rest + (*rest == '=') : NULL;
            return option;
        }
    }
    return NULL;
}

static int check_mode(const char *mode)
{
    if (strcmp(mode, "process") != 0)
        return fail(-EINVAL, "there is no mode '%s' in this gym; its only mode is process", mode);
    return 0;
}

static int add_bind(struct run_options *options, const char *spec, bool writable)
{
    struct bind *bind = xzalloc(sizeof *bind);

    *bind = (struct bind){spec, writable};
    vec_push(&options->binds, bind);
    return 0;
}

static int add_env(struct run_options *options, char *entry)
{
    if (*entry == '=')
        return fail(-EINVAL, "--env takes NAME or NAME=VALUE, and the name is missing");
    vec_push(&options->env, entry);
    return 0;
}

static int set_text(const char **field, const char *value)
{
    *field = value;
    return 0;
}

static int set_value(struct run_options *options, enum option_id id, char *value)
{
    switch (id) {
    case OPTION_NAME:
        return set_text(&options->session.name, value);
    case OPTION_SESSION_DIR:
        return set_text(&options->session.dir, value);
    case OPTION_DIR:
        return set_text(&options->dir, value);
    case OPTION_CONFIG:
        return set_text(&options->settings.config, value);
    case OPTION_MODE:
        return check_mode(value);
    case OPTION_TIMEOUT:
        return settings_flag_timeout(&options->settings, value);
    case OPTION_BIND_RO:
    case OPTION_BIND_RW:
        return add_bind(options, value, id == OPTION_BIND_RW);
    case OPTION_ENV:
        return add_env(options, value);
    case OPTION_MAX_FILE_SIZE:
        return settings_flag_limit(&options->settings, LIMIT_FILE_SIZE, value);
    case OPTION_MAX_DISK:
        return settings_flag_limit(&options->settings, LIMIT_DISK, value);
    case OPTION_MAX_FILES:
        return settings_flag_limit(&options->settings, LIMIT_FILES, value);
    default:
        return -EINVAL;
    }
}

static void set_switch(struct run_options *options, enum option_id id)
{
    options->only_dir |= id == OPTION_ONLY_DIR;
    options->persist |= id == OPTION_PERSIST;
    options->discard |= id == OPTION_DISCARD;
    options->quiet |= id == OPTION_QUIET;
    options->help |= id == OPTION_HELP;
    if (id == OPTION_NETWORK || id == OPTION_NO_NETWORK)
        options->network = id == OPTION_NETWORK;
}

/* From habit with Docker. Taken as a prompt, `--network none` would open the network. */
static bool looks_like_network_value(const char *word)
{
    static const char *const values[] = {"none", "host", "bridge", "true", "false",
                                         "on",   "off",  "yes",    "no"};

    for (size_t i = 0; word && i < LENGTH(values); i++) {
        if (strcmp(word, values[i]) == 0)
            return true;
    }
    return false;
}

/* Takes the option at `words`, and returns how many words it had. */
static int take_option(struct run_options *options, const struct option *option, char *value,
                       char **words)
{
    if (option->id == OPTION_UNSUPPORTED)
        return fail(-EINVAL, "this gym does not have %s; `gym run --help` lists its options",
                    option->flag);
    if (option->id == OPTION_NETWORK && (value || looks_like_network_value(words[1])))
        return fail(-EINVAL, "--network takes no value: it opens the network, and --no-network "
                             "closes it");
    if (!takes_value(option)) {
        set_switch(options, option->id);
        return value ? fail(-EINVAL, "%s takes no value", option->flag) : 1;
    }
    int count = value ? 1 : 2;
    if (!value && words[1] && strncmp(words[1], "--", 2) != 0)
        value = words[1];
    if (!value || !*value)
        return fail(-EINVAL, "%s needs a value; see `gym run --help`", option->flag);
    int r = set_value(options, option->id, value);
    return r < 0 ? r : count;
}

static int check_together(const struct run_options *options, bool has_separator)
{
    const char *other = vec_at(&options->others, 0);

    if (options->persist && options->discard)
        return fail(-EINVAL, "--persist keeps the session and --discard drops it; choose one");
    if (has_separator && other && *other == '-')
        return fail(-EINVAL, "unknown option %s; `gym run --help` lists the options", other);
    if (has_separator && other)
        return fail(-EINVAL, "'%s' stands before --: give a prompt or `-- COMMAND`, not both",
                    other);
    if (!other && options->command.count == 0)
        return fail(-EINVAL, "nothing to run: give a prompt for opencode, or `-- COMMAND`; see "
                             "`gym run --help`");
    return 0;
}

int run_options_parse(char **argv, struct run_options *options)
{
    char **words = argv + 1;

    options->dir = ".";
    while (*words && strcmp(*words, "--") != 0) {
        char *value = NULL;
        const struct option *option = find_option(*words, &value);
        int count = option ? take_option(options, option, value, words) : 1;
        if (count < 0)
            return count;
        if (!option)
            vec_push(&options->others, *words);
        words += count;
    }
    for (size_t i = 1; *words && words[i]; i++)
        vec_push(&options->command, words[i]);
    return options->help ? 0 : check_together(options, *words != NULL);
}

void run_options_clear(struct run_options *options)
{
    vec_free_items(&options->binds);
    vec_clear(&options->env);
    vec_clear(&options->others);
    vec_clear(&options->command);
}
