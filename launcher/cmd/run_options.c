#include "cmd/run_options.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/options.h"
#include "lib/quote.h"
#include "lib/str.h"

#include <string.h>

enum option_id {
    OPTION_ONLY_DIR,
    OPTION_PERSIST,
    OPTION_DISCARD,
    OPTION_SYNC,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_BARE_SETTING,

    /* These take a value. */
    OPTION_NAME,
    OPTION_SESSION_DIR,
    OPTION_DIR,
    OPTION_PUBLISH,
    OPTION_SETTING,
};

static const struct option {
    const char *flag;
    enum option_id id;
    bool repeated; /* the session does not remember it */
} OPTIONS[] = {
    {"--only-dir", OPTION_ONLY_DIR, true},
    {"--network", OPTION_BARE_SETTING, true},
    {"--no-network", OPTION_BARE_SETTING, true},
    {"--hide-ignored", OPTION_BARE_SETTING, true},
    {"--persist", OPTION_PERSIST, false},
    {"--discard", OPTION_DISCARD, false},
    {"--sync", OPTION_SYNC, true},
    {"-q", OPTION_QUIET, false},
    {"-h", OPTION_HELP, false},
    {"--help", OPTION_HELP, false},
    {"-n", OPTION_NAME, false},
    {"--name", OPTION_NAME, false},
    {"--session-dir", OPTION_SESSION_DIR, false},
    {"-C", OPTION_DIR, true},
    {"--dir", OPTION_DIR, true},
    {"--cwd", OPTION_DIR, true},
    {"--publish", OPTION_PUBLISH, true},
    {"--mode", OPTION_SETTING, true},
    {"--image", OPTION_SETTING, true},
    {"--allow-host", OPTION_SETTING, true},
    {"--timeout", OPTION_SETTING, true},
    {"--bind-ro", OPTION_SETTING, true},
    {"--bind-rw", OPTION_SETTING, true},
    {"--env", OPTION_SETTING, true},
    {"--hide", OPTION_SETTING, true},
    {"--show", OPTION_SETTING, true},
    {"--config", OPTION_SETTING, true},
    {"--max-file-size", OPTION_SETTING, false},
    {"--max-disk", OPTION_SETTING, false},
    {"--max-files", OPTION_SETTING, false},
};

static bool takes_value(const struct option *option)
{
    return option->id >= OPTION_NAME;
}

static const struct option *find_option(struct option_reader *reader)
{
    for (const struct option *option = OPTIONS; option < OPTIONS + LENGTH(OPTIONS); option++) {
        if (takes_value(option) ? option_with_value(reader, option->flag)
                                : option_is(reader, option->flag))
            return option;
    }
    return NULL;
}

/* The value of a variable may be a secret, so only its name is repeated. */
static void note_for_repeat(struct run_options *options, const char *flag, const char *value)
{
    buf_add_char(&options->repeated, ' ');
    buf_add_string(&options->repeated, flag);
    if (!value)
        return;
    AUTO_FREE char *shown = xstrndup(value, strcspn(value, strcmp(flag, "--env") == 0 ? "=" : ""));
    AUTO_FREE char *quoted = quote_shell(shown);
    buf_add_char(&options->repeated, ' ');
    buf_add_string(&options->repeated, quoted);
}

static int apply(struct run_options *options, const struct option *option, char *value)
{
    enum option_id id = option->id;

    if (option->repeated)
        note_for_repeat(options, option->flag, value);
    options->has_dir |= id == OPTION_DIR;
    options->only_dir |= id == OPTION_ONLY_DIR;
    options->persist |= id == OPTION_PERSIST;
    options->discard |= id == OPTION_DISCARD;
    options->sync |= id == OPTION_SYNC;
    options->quiet |= id == OPTION_QUIET;
    options->help |= id == OPTION_HELP;
    if (id == OPTION_NAME)
        options->session.name = value;
    else if (id == OPTION_SESSION_DIR)
        options->session.dir = value;
    else if (id == OPTION_DIR)
        options->dir = value;
    else if (id == OPTION_PUBLISH)
        vec_push(&options->published, value);
    else if (id == OPTION_SETTING || id == OPTION_BARE_SETTING || id == OPTION_PERSIST)
        return settings_flag(&options->settings, option->flag, value);
    return 0;
}

/* From habit with Docker. Taken as a prompt, `--network none` would open the network. */
static bool looks_like_network_value(const char *word)
{
    static const char *const values[] = {"none", "host", "bridge", "true", "false",
                                         "on",   "off",  "yes",    "no"};

    return word && IS_ONE_OF(word, values);
}

static bool gives_network_a_value(const struct option_reader *reader)
{
    return strcmp(reader->name, "--network") == 0 &&
           (strchr(reader->word, '=') || looks_like_network_value(*reader->rest));
}

/* Where opencode does not run, what gym does not know is wrong. */
static int refuse_option(const char *word)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    struct suggestion suggestion = {.typed = name};

    for (size_t i = 0; starts_with(name, "--") && i < LENGTH(OPTIONS); i++)
        suggestion_offer(&suggestion, OPTIONS[i].flag);
    if (suggestion.best)
        return fail(-EINVAL, "unknown option %s; did you mean %s?", name, suggestion.best);
    return fail(-EINVAL, "unknown option %s; `gym run --help` lists the options", word);
}

static int check_once(const struct run_options *options, bool has_separator)
{
    const char *other = vec_at(&options->others, 0);

    if (has_separator && other && *other == '-')
        return refuse_option(other);
    if (has_separator && other)
        return fail(-EINVAL, "'%s' stands before --: give a prompt or `-- COMMAND`, not both",
                    other);
    if (!other && options->command.count == 0)
        return fail(-EINVAL, "nothing to run: give a prompt for opencode, or `-- COMMAND`; see "
                             "`gym run --help`");
    return 0;
}

static int check_together(const struct run_options *options, bool has_separator)
{
    const char *other = vec_at(&options->others, 0);

    if (options->persist && options->discard)
        return fail(-EINVAL, "--persist keeps the session and --discard drops it; choose one");
    if (options->kind == RUN_ONCE)
        return check_once(options, has_separator);
    if (has_separator)
        return fail(-EINVAL, "only `gym run` takes `-- COMMAND`");
    if (options->kind == RUN_SHELL && other && starts_with(other, "--"))
        return refuse_option(other);
    if (options->kind == RUN_SHELL && other)
        return fail(-EINVAL, "`gym shell` does not take '%s'; `gym run -- COMMAND` runs a command",
                    other);
    return 0;
}

/* DIR comes first, and NAME before opencode's arguments. Returns whether `word` was one. */
static bool take_operand(struct run_options *options, char *word, bool is_first)
{
    if (*word == '-')
        return false;
    if (options->kind == RUN_TUI && is_first) {
        options->dir = word;
        note_for_repeat(options, "-C", word);
        return true;
    }
    if (options->kind == RUN_RESUME && !options->session.name && options->others.count == 0) {
        options->session.name = word;
        return true;
    }
    return false;
}

static int take_word(struct run_options *options, struct option_reader *reader, bool is_first)
{
    if (gives_network_a_value(reader))
        return fail(-EINVAL, "--network takes no value: it opens the network, and --no-network "
                             "closes it");
    const struct option *option = find_option(reader);
    if (option)
        return apply(options, option, reader->value);
    if (reader->error == 0 && !take_operand(options, reader->word, is_first))
        vec_push(&options->others, reader->word);
    return reader->error;
}

int run_options_parse(char **words, struct run_options *options)
{
    struct option_reader reader = {.rest = words};

    options->dir = ".";
    while (option_next(&reader)) {
        if (reader.past_separator)
            vec_push(&options->command, reader.word);
        else
            reader.error = take_word(options, &reader, reader.word == *words);
    }
    if (reader.error < 0 || options->help)
        return reader.error;
    return check_together(options, reader.past_separator);
}
