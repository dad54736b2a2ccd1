#include "cmd/arguments.h"

#include "cmd/commands.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/options.h"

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
    [OPTION_REPAIR] = {"--repair", NULL, false},
    [OPTION_FUSE_FD] = {"--fuse-fd", NULL, true},
    [OPTION_LOCK_FD] = {"--lock-fd", NULL, true},
    [OPTION_USER_IS_ROOT] = {"--user-is-root", NULL, false},
    [OPTION_UNWATCHED] = {"--unwatched", NULL, false},
    [OPTION_HELP] = {"--help", "-h", false},
};

static bool is_spelled(struct option_reader *reader, const struct spelling *spelling)
{
    bool (*is)(struct option_reader *, const char *) =
        spelling->takes_value ? option_with_value : option_is;

    return is(reader, spelling->word) || (spelling->letter && is(reader, spelling->letter));
}

static void take_option(const struct command *command, struct option_reader *reader,
                        struct arguments *arguments)
{
    for (int option = 0; option < OPTION_COUNT; option++) {
        if (!((command->options | OPTION_BIT(HELP)) & 1U << option) ||
            !is_spelled(reader, &SPELLINGS[option]))
            continue;
        arguments->options[option] = reader->value ? reader->value : "";
        if (option >= OPTION_MAX_FILE_SIZE && option <= OPTION_CONFIG)
            reader->error = settings_flag(&arguments->flags, SPELLINGS[option].word, reader->value);
        return;
    }
    AUTO_FREE char *advice = xasprintf("; see `gymfs %s --help`", command->name);
    option_refuse(reader, advice);
}

int arguments_parse(const struct command *command, char **words, struct arguments *arguments)
{
    struct option_reader reader = {.rest = words};
    size_t operands = 0;

    while (option_next(&reader)) {
        if (!reader.is_operand)
            take_option(command, &reader, arguments);
        else if (command->operands[operands])
            arguments->operands[operands++] = reader.word;
        else
            return fail(-EINVAL, "'%s' is one argument too many; see `gymfs %s --help`",
                        reader.word, command->name);
    }
    if (reader.error < 0)
        return reader.error;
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
