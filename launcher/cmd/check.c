/* gym check: what the command rules say of a command line. */
#include "cmd/commands.h"
#include "git/repository.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "run/gymsh/match.h"
#include "run/gymsh/normal_form.h"

#include <string.h>

#define QUOTE_IT "put the whole command line in quotes: gym check 'rm -rf build'"

struct check_args {
    struct settings_flags settings;
    const char *dir;
    bool only_dir;
    bool explain;
};

#define CHECK_FIELD(member) OPTION_FIELD(struct check_args, member)

static const struct option OPTIONS[] = {
    {NULL, "--explain", NULL, "also show the lines that rules are matched against",
     CHECK_FIELD(explain)},
    {"-C", NULL, "DIR", "use the settings of the project around DIR", CHECK_FIELD(dir)},
    {NULL, "--only-dir", NULL, "the project is that directory alone", CHECK_FIELD(only_dir)},
    {NULL, "--config", "FILE", "read these settings last", CHECK_FIELD(settings.config)},
    {0},
};

static void print_line(const char *indent, const char *text)
{
    fputs(indent, stdout);
    print_escaped(stdout, text, strlen(text));
    putchar('\n');
}

static void explain(const char *command_line, const char *home)
{
    AUTO_NORMAL_FORM struct normal_form form = {0};

    if (normal_form_of_line(command_line, home, &form) < 0)
        return;
    VEC_EACH (const char *, line, &form.actions)
        print_line("  ", line);
    VEC_EACH (const char *, line, &form.pipes)
        print_line("  ", line);
}

static int check(const struct check_args *args, const char *line)
{
    AUTO_SETTINGS struct settings settings = {0};
    AUTO_FREE char *project = NULL;
    AUTO_RULES struct rules rules = {0};
    AUTO_DENIAL struct denial denial = {0};

    if (project_find(args->dir, args->only_dir, &project) < 0 ||
        settings_load(project, &args->settings, &settings) < 0)
        return EXIT_USAGE;
    rules_from_settings(&settings, &rules);
    if (args->explain)
        explain(line, rules.home);
    if (!rules_deny_line(&rules, line, &denial)) {
        puts("allowed");
        return EXIT_SUCCESS;
    }
    AUTO_FREE char *text = denial_describe(&denial);
    print_line("", text);
    return EXIT_FAILURE;
}

static int run(const struct command *command, char **words)
{
    struct check_args args = {.dir = "."};
    AUTO_VEC struct strvec lines = {0};
    int r = options_parse(OPTIONS, words, &args, &lines, "; if it is the command's, " QUOTE_IT);

    if (r < 0)
        return EXIT_USAGE;
    if (r > 0) {
        command_print_help(command);
        return EXIT_SUCCESS;
    }
    if (lines.count == 0)
        return fail(EXIT_USAGE, "which command line? For example: gym check 'rm -rf build'");
    if (lines.count > 1)
        return fail(EXIT_USAGE, QUOTE_IT);
    return check(&args, lines.items[0]);
}

const struct command CHECK_COMMAND = {
    .name = "check",
    .summary = "whether the command rules block a command line",
    .usage = "Usage: gym check [OPTIONS] 'COMMAND LINE'\n"
             "\n"
             "Says whether the agent would be refused this command line, and by which rule. "
             "Nothing is run.\n",
    .options = OPTIONS,
    .notes = "Exit status: 0 allowed, 1 blocked, 2 wrong usage or settings.\n",
    .examples = "  gym check 'rm -rf build && make'\n"
                "  gym check --explain 'env CI=1 git push -f | tee push.log'\n",
    .run = run,
};
