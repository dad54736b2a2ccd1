/* gym check: what the command rules say of a command line. */
#include "cmd/commands.h"
#include "lib/log.h"
#include "lib/options.h"
#include "lib/quote.h"
#include "review/changes/find_project.h"
#include "run/gymsh/match.h"
#include "run/gymsh/normal_form.h"

#include <string.h>

static const char HELP[] =
    "Usage: gym check [OPTIONS] 'COMMAND LINE'\n"
    "\n"
    "Says whether the agent would be refused this command line, and by which rule. Nothing is "
    "run.\n"
    "\n"
    "  --explain              also show the lines that rules are matched against\n"
    "  -C DIR                 use the settings of the project around DIR\n"
    "  --only-dir             the project is that directory alone\n"
    "  --config FILE          read these settings last\n"
    "\n"
    "Exit status: 0 allowed, 1 blocked, 2 wrong usage or settings.\n"
    "\n"
    "Examples:\n"
    "  gym check 'rm -rf build && make'\n"
    "  gym check --explain 'env CI=1 git push -f | tee push.log'\n";

#define QUOTE_IT "put the whole command line in quotes: gym check 'rm -rf build'"

struct check {
    struct settings_flags flags;
    const char *dir;
    const char *line;
    bool only_dir;
    bool explains;
    bool help;
};

static void take_option(struct option_reader *reader, struct check *check)
{
    if (option_is(reader, "--explain"))
        check->explains = true;
    else if (option_is(reader, "--only-dir"))
        check->only_dir = true;
    else if (option_is(reader, "--help") || option_is(reader, "-h"))
        check->help = true;
    else if (option_with_value(reader, "-C"))
        check->dir = reader->value;
    else if (option_with_value(reader, "--config"))
        check->flags.config = reader->value;
    else
        option_refuse(reader, "; if it is the command's, " QUOTE_IT);
}

static int parse(char **words, struct check *check)
{
    struct option_reader reader = {.rest = words};

    while (option_next(&reader)) {
        if (!reader.is_operand)
            take_option(&reader, check);
        else if (check->line)
            return fail(-EINVAL, QUOTE_IT);
        else
            check->line = reader.word;
    }
    if (reader.error == 0 && !check->line && !check->help)
        return fail(-EINVAL, "which command line? For example: gym check 'rm -rf build'");
    return reader.error;
}

static int load_rules(const struct check *check, struct rules *rules)
{
    AUTO_SETTINGS struct settings settings = {0};
    AUTO_FREE char *project = NULL;
    int r = project_find(check->dir, check->only_dir, &project);

    if (r == 0)
        r = settings_load(project, &check->flags, &settings);
    if (r == 0)
        rules_from_settings(&settings, rules);
    return r;
}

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

int command_check(UNUSED int argc, char **argv)
{
    struct check check = {.dir = "."};
    AUTO_RULES struct rules rules = {0};
    AUTO_DENIAL struct denial denial = {0};

    if (parse(argv + 1, &check) < 0)
        return EXIT_USAGE;
    if (check.help)
        return fputs(HELP, stdout) < 0 ? EXIT_USAGE : EXIT_SUCCESS;
    if (load_rules(&check, &rules) < 0)
        return EXIT_USAGE;
    if (check.explains)
        explain(check.line, rules.home);
    if (!rules_deny_line(&rules, check.line, &denial)) {
        puts("allowed");
        return EXIT_SUCCESS;
    }
    AUTO_FREE char *text = denial_describe(&denial);
    print_line("", text);
    return EXIT_FAILURE;
}
