#include "cli/arguments.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/suggest.h"
#include "cli/commands.h"

#include <string.h>

static const struct spelling {
    const char *word;
    const char *letter;
    bool takes_value;
} SPELLINGS[OPTION_COUNT] = {
    [OPTION_NAME] = {"--name", "-n", true},
    [OPTION_SESSION_DIR] = {"--session-dir", NULL, true},
    [OPTION_FOREGROUND] = {"--foreground", "-f", false},
    [OPTION_READ_ONLY] = {"--read-only", NULL, false},
    [OPTION_ALLOW_OTHER] = {"--allow-other", NULL, false},
    [OPTION_XATTRS] = {"--xattrs", NULL, false},
    [OPTION_MAX_FILE_SIZE] = {"--max-file-size", NULL, true},
    [OPTION_MAX_DISK] = {"--max-disk", NULL, true},
    [OPTION_MAX_FILES] = {"--max-files", NULL, true},
    [OPTION_HIDE] = {"--hide", NULL, true},
    [OPTION_SHOW] = {"--show", NULL, true},
    [OPTION_HIDE_IGNORED] = {"--hide-ignored", NULL, false},
    [OPTION_CONFIG] = {"--config", NULL, true},
    [OPTION_JSON] = {"--json", NULL, false},
    [OPTION_FUSE_FD] = {"--fuse-fd", NULL, true},
    [OPTION_LOCK_FD] = {"--lock-fd", NULL, true},
    [OPTION_HELP] = {"--help", "-h", false},
};

static int find_option(const struct command *command, const char *name)
{
    struct suggestion suggestion = {.typed = name};

    for (int option = 0; option < OPTION_COUNT; option++) {
        const struct spelling *spelling = &SPELLINGS[option];
        if (!((command->options | OPTION_BIT(HELP)) & 1U << option))
            continue;
        if (strcmp(name, spelling->word) == 0 ||
            (spelling->letter && strcmp(name, spelling->letter) == 0))
            return option;
        suggestion_offer(&suggestion, spelling->word);
    }
    if (suggestion.best)
        return fail(-EINVAL, "%s has no option %s; did you mean %s?", command->name, name,
                    suggestion.best);
    return fail(-EINVAL, "%s has no option %s; see `gymfs %s --help`", command->name, name,
                command->name);
}

/* Returns how many words it used. */
static int take_option(const struct command *command, char **words, struct arguments *arguments)
{
    const char *equals = strchr(words[0], '=');
    AUTO_FREE char *name = xstrndup(words[0], strcspn(words[0], "="));
    int option = find_option(command, name);

    if (option < 0)
        return option;
    bool takes_value = SPELLINGS[option].takes_value;
    const char *value = equals ? equals + 1 : words[1];
    if (equals && !takes_value)
        return fail(-EINVAL, "%s takes no value", name);
    if (takes_value && !value)
        return fail(-EINVAL, "%s needs a value; see `gymfs %s --help`", name, command->name);
    arguments->options[option] = takes_value ? value : "";
    if (option >= OPTION_MAX_FILE_SIZE && option <= OPTION_CONFIG &&
        settings_flag(&arguments->flags, SPELLINGS[option].word, takes_value ? value : NULL) < 0)
        return -EINVAL;
    return takes_value && !equals ? 2 : 1;
}

int arguments_parse(const struct command *command, char **words, struct arguments *arguments)
{
    size_t operands = 0;

    for (bool takes_options = true; *words;) {
        int used = 1;
        if (takes_options && strcmp(*words, "--") == 0)
            takes_options = false;
        else if (takes_options && **words == '-')
            used = take_option(command, words, arguments);
        else if (command->operands[operands])
            arguments->operands[operands++] = *words;
        else
            used = fail(-EINVAL, "'%s' is one argument too many; see `gymfs %s --help`", *words,
                        command->name);
        if (used < 0)
            return used;
        words += used;
    }
    if (command->operands[operands] && !arguments->options[OPTION_HELP])
        return fail(-EINVAL, "%s needs a %s; see `gymfs %s --help`", command->name,
                    command->operands[operands], command->name);
    return 0;
}

struct session_choice arguments_session(const struct arguments *arguments)
{
    return (struct session_choice){arguments->options[OPTION_NAME],
                                   arguments->options[OPTION_SESSION_DIR]};
}

void arguments_clear(struct arguments *arguments)
{
    settings_flags_clear(&arguments->flags);
}
