#include "cli/reviewing.h"

#include "base/alloc.h"
#include "base/log.h"
#include "cli/commands.h"
#include "review/project.h"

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
    {"--yes", OPTION_YES},
    {"-y", OPTION_YES},
};

/* Options are never abbreviated: what a script says today must mean the same tomorrow. */
struct parser {
    unsigned accepts;
    char **next;
    struct session_choice choice;
    const char *dir;
    bool wants_help;
    struct request *request;
};

static void request_clear(struct request *request)
{
    session_release(&request->session);
    free(request->dir);
    settings_flags_clear(&request->flags);
    vec_clear(&request->arguments);
}

/* 1 if `word` is this option, as in "-n X", "-nX", "--name X" or "--name=X"; else 0. */
static int parse_value(struct parser *parser, const char *word, const char *name,
                       const char **value)
{
    if (strncmp(word, name, strlen(name)) != 0)
        return 0;

    const char *rest = word + strlen(name);
    bool is_long = name[1] == '-';
    if (is_long && *rest && *rest != '=')
        return 0;
    if (*rest)
        *value = rest + is_long;
    else
        *value = *parser->next ? *parser->next++ : "";
    return **value ? 1 : fail(-EINVAL, "%s needs a value", name);
}

static int parse_session_option(struct parser *parser, const char *word)
{
    int r = parse_value(parser, word, "-n", &parser->choice.name);

    if (r == 0)
        r = parse_value(parser, word, "--name", &parser->choice.name);
    if (r == 0)
        r = parse_value(parser, word, "--session-dir", &parser->choice.dir);
    return r == 0 ? parse_value(parser, word, "-C", &parser->dir) : r;
}

static int parse_limit(struct parser *parser, const char *word)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const char *value = NULL;
        int r = parse_value(parser, word, limit_flag(limit), &value);
        if (r > 0 && settings_flag_limit(&parser->request->flags, limit, value) < 0)
            return -EINVAL;
        if (r != 0)
            return r;
    }
    return 0;
}

static int parse_option(struct parser *parser, const char *word)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        parser->wants_help = true;
        return 0;
    }
    for (size_t i = 0; i < LENGTH(SWITCHES); i++) {
        if (parser->accepts & SWITCHES[i].option && strcmp(word, SWITCHES[i].name) == 0) {
            parser->request->options |= SWITCHES[i].option;
            return 0;
        }
    }
    int r = parser->accepts & OPTION_SESSION ? parse_session_option(parser, word) : 0;
    if (r == 0 && parser->accepts & OPTION_LIMITS)
        r = parse_limit(parser, word);
    return r == 0 ? fail(-EINVAL, "unknown option %s", word) : r;
}

static int parse_path(struct parser *parser, char *word)
{
    if (!(parser->accepts & OPTION_PATHS))
        return fail(-EINVAL, "unexpected argument '%s'%s", word,
                    parser->accepts & OPTION_SESSION ? "; name a session with -n" : "");
    /* It is most likely an unset variable, and must not come to mean "everything". */
    if (!*word)
        return fail(-EINVAL, "an empty PATH names nothing; use . for the current directory");
    vec_push(&parser->request->arguments, word);
    return 0;
}

static int check_together(const struct parser *parser)
{
    AUTO_FREE char *session_dir = NULL;
    unsigned options = parser->request->options;

    if (options & OPTION_STAT && options & OPTION_NAME_STATUS)
        return fail(-EINVAL, "give --stat or --name-status, not both");
    if (parser->choice.name || parser->choice.dir)
        return session_locate(&parser->choice, &session_dir);
    return 0;
}

static int parse(struct parser *parser)
{
    bool only_paths = false;
    int r = 0;

    while (r >= 0 && *parser->next && !parser->wants_help) {
        char *word = *parser->next++;
        if (only_paths || word[0] != '-' || !word[1])
            r = parse_path(parser, word);
        else if (strcmp(word, "--") == 0)
            only_paths = true;
        else
            r = parse_option(parser, word);
    }
    return r < 0 ? r : check_together(parser);
}

/* The shell may still be in the project that was removed. A named session can do without it. */
static const char *starting_dir(const struct parser *parser)
{
    AUTO_FREE char *current = getcwd(NULL, 0);
    bool is_named = parser->choice.name || parser->choice.dir;
    bool needs_dir = parser->request->arguments.count > 0;

    return !current && is_named && !needs_dir ? "/" : parser->dir;
}

static int carry_out(const struct review_command *command, const struct parser *parser)
{
    struct request *request = parser->request;

    if (command->accepts & OPTION_SESSION) {
        int r = project_find(starting_dir(parser), true, &request->dir);
        if (r == 0)
            r = session_choose(&parser->choice, request->dir, command->caution, &request->session);
        if (r < 0)
            return r;
    }
    return command->run(request);
}

int review_command_run(const struct review_command *command, UNUSED int argc, char **argv)
{
    AUTO(request_clear) struct request request = {0};
    struct parser parser = {command->accepts, argv + 1, .dir = ".", .request = &request};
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
