#include "cmd/review_command.h"

#include "cmd/commands.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/options.h"
#include "review/changes/find_project.h"
#include "review/merge/review_lock.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    enum review_option option;
} SWITCHES[] = {
    {"--all", OPTION_ALL},
    {"--json", OPTION_JSON},
    {"--stat", OPTION_STAT},
    {"--name-status", OPTION_NAME_STATUS},
    {"--ignored", OPTION_IGNORED},
    {"--sensitive", OPTION_SENSITIVE},
    {"--dry-run", OPTION_DRY_RUN},
    {"--no-undo", OPTION_NO_UNDO},
    {"--patch", OPTION_PATCH},
    {"-p", OPTION_PATCH},
    {"--yes", OPTION_YES},
    {"-y", OPTION_YES},
    {"--unconfined", OPTION_UNCONFINED},
    {"--now", OPTION_NOW},
};

struct parser {
    unsigned accepts;
    struct option_reader reader;
    struct session_choice choice;
    const char *dir;
    bool wants_help;
    struct cmd_args *args;
};

static void request_clear(struct cmd_args *args)
{
    session_release(&args->session);
    free(args->dir);
    settings_flags_clear(&args->flags);
    vec_clear(&args->arguments);
}

static bool take_switch(struct parser *parser)
{
    for (size_t i = 0; i < LENGTH(SWITCHES); i++) {
        if (parser->accepts & SWITCHES[i].option && option_is(&parser->reader, SWITCHES[i].name)) {
            parser->args->options |= SWITCHES[i].option;
            return true;
        }
    }
    return false;
}

static bool take_session_option(struct parser *parser)
{
    struct option_reader *reader = &parser->reader;

    if (!(parser->accepts & OPTION_SESSION))
        return false;
    if (option_with_value(reader, "-n") || option_with_value(reader, "--name"))
        parser->choice.name = reader->value;
    else if (option_with_value(reader, "--session-dir"))
        parser->choice.dir = reader->value;
    else if (option_with_value(reader, "-C"))
        parser->dir = reader->value;
    return reader->value != NULL;
}

static bool take_limit(struct parser *parser)
{
    struct option_reader *reader = &parser->reader;

    for (enum limit limit = 0; parser->accepts & OPTION_LIMITS && limit < LIMIT_COUNT; limit++) {
        if (option_with_value(reader, limit_flag(limit))) {
            reader->error = settings_flag_limit(&parser->args->flags, limit, reader->value);
            return true;
        }
    }
    return false;
}

static int choose_strategy(struct cmd_args *args, enum conflict_strategy strategy)
{
    if (args->strategy != STRATEGY_NONE && args->strategy != strategy)
        return fail(-EINVAL, "give only one of --prefer host, --prefer session and --markers");
    args->strategy = strategy;
    return 0;
}

static int choose_side(struct cmd_args *args, const char *side)
{
    if (strcmp(side, "host") != 0 && strcmp(side, "session") != 0)
        return fail(-EINVAL, "--prefer takes host (the project's side) or session, not '%s'", side);
    return choose_strategy(args, strcmp(side, "host") == 0 ? STRATEGY_PROJECT : STRATEGY_SESSION);
}

static bool take_strategy(struct parser *parser)
{
    struct option_reader *reader = &parser->reader;

    if (!(parser->accepts & OPTION_STRATEGY))
        return false;
    if (option_is(reader, "--markers"))
        reader->error = choose_strategy(parser->args, STRATEGY_MARKERS);
    else if (option_with_value(reader, "--prefer"))
        reader->error = choose_side(parser->args, reader->value);
    else
        return false;
    return true;
}

static bool take_message(struct parser *parser)
{
    struct option_reader *reader = &parser->reader;

    if (!(parser->accepts & OPTION_MESSAGE) ||
        (!option_with_value(reader, "-m") && !option_with_value(reader, "--message")))
        return false;
    if (parser->args->message)
        reader->error = fail(-EINVAL, "give -m once; a message may have several lines");
    parser->args->message = reader->value;
    return true;
}

static void take_option(struct parser *parser)
{
    if (option_is(&parser->reader, "--help") || option_is(&parser->reader, "-h"))
        parser->wants_help = true;
    else if (!take_switch(parser) && !take_session_option(parser) && !take_limit(parser) &&
             !take_strategy(parser) && !take_message(parser))
        option_refuse(&parser->reader, "");
}

static int parse_path(struct parser *parser, char *word)
{
    if (!(parser->accepts & OPTION_PATHS))
        return fail(-EINVAL, "unexpected argument '%s'%s", word,
                    parser->accepts & OPTION_SESSION ? "; name a session with -n" : "");
    /* It is most likely an unset variable, and must not come to mean "everything". */
    if (!*word)
        return fail(-EINVAL, "an empty PATH names nothing; use . for the current directory");
    vec_push(&parser->args->arguments, word);
    return 0;
}

static int check_together(const struct parser *parser)
{
    AUTO_FREE char *session_dir = NULL;
    unsigned options = parser->args->options;

    if (options & OPTION_STAT && options & OPTION_NAME_STATUS)
        return fail(-EINVAL, "give --stat or --name-status, not both");
    if (parser->choice.name || parser->choice.dir)
        return session_locate(&parser->choice, &session_dir);
    return 0;
}

static int parse(struct parser *parser)
{
    struct option_reader *reader = &parser->reader;

    while (!parser->wants_help && option_next(reader)) {
        if (reader->is_operand || strcmp(reader->word, "-") == 0)
            reader->error = parse_path(parser, reader->word);
        else
            take_option(parser);
    }
    return reader->error < 0 ? reader->error : check_together(parser);
}

/* The shell may still be in the project that was removed. A named session can do without it. */
static const char *starting_dir(const struct parser *parser)
{
    AUTO_FREE char *current = getcwd(NULL, 0);
    bool is_named = parser->choice.name || parser->choice.dir;
    bool needs_dir = parser->args->arguments.count > 0;

    return !current && is_named && !needs_dir ? "/" : parser->dir;
}

static int open_session(const struct review_command *command, const struct parser *parser)
{
    struct cmd_args *args = parser->args;
    struct session_choice choice = parser->choice;
    AUTO_FREE char *located = NULL;
    unsigned mark = io_error_seq();
    int r = project_find(starting_dir(parser), true, &args->dir);

    args->choice = choice;
    if (command->finds_own_session)
        return r;
    if (r == 0 && command->locate && !choice.name && !choice.dir) {
        r = command->locate(args->dir, &located);
        choice.dir = located;
    }
    if (r == 0)
        r = session_choose(&choice, args->dir, command->ambiguity, &args->session);
    if (r < 0)
        return r;
    /* A session that could not be read was passed over, and may be the one that is meant. */
    r = io_error_since(mark);
    if (r < 0)
        return fail_errno(r, "cannot tell which session is meant");
    session_leave_view(args->session, &args->dir);
    recover_pending_merge(args->session->dir);
    return 0;
}

static int carry_out(const struct review_command *command, const struct parser *parser)
{
    int r = command->accepts & OPTION_SESSION ? open_session(command, parser) : 0;

    return r < 0 ? r : command->run(parser->args);
}

int review_command_run(const struct review_command *command, UNUSED int argc, char **argv)
{
    AUTO(request_clear) struct cmd_args args = {0};
    struct parser parser = {command->accepts, {.rest = argv + 1}, .dir = ".", .args = &args};
    int r = 0;

    if (parse(&parser) < 0) {
        fprintf(stderr, "See `gym %s --help`.\n", argv[0]);
        return EXIT_USAGE;
    }
    if (parser.wants_help)
        fputs(command->help, stdout);
    else
        r = carry_out(command, &parser);
    /* A patch that a full disk cut short must not pass for a whole one. */
    if (fflush(stdout) != 0 || ferror(stdout))
        r = fail_errno(negative_errno(), "cannot write to standard output");
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
