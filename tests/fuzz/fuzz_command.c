/* A command line, from its words to the verdict of the default rules. Nothing is run. */
#include "fuzz.h"
#include "lib/quote.h"
#include "run/gymsh/match.h"
#include "run/gymsh/normal_form.h"
#include "run/gymsh/syntax.h"

#define HOME "/home/me"

static const struct rules *default_rules(void)
{
    static struct rules rules;
    AUTO_SETTINGS struct settings settings = {0};

    if (rules.list.count == 0) {
        setenv("HOME", HOME, 1);
        require(settings_load(NULL, &(struct settings_flags){0}, &settings) == 0);
        rules_from_settings(&settings, &rules);
    }
    return &rules;
}

static void check_verdict(const char *line, bool is_read)
{
    AUTO_DENIAL struct denial denial = {0};
    bool refused = rules_deny_line(default_rules(), line, &denial);

    require(refused ? denial.rule && denial.reason : is_read);
}

static void require_same_lines(const struct strvec *lines, const struct strvec *more,
                               size_t skipped)
{
    require(more->count == skipped + lines->count);
    VEC_EACH (const char *, line, lines) {
        require(*line && !strchr(line, '\n'));
        require(strcmp(line, more->items[skipped + line_at]) == 0);
    }
}

/* Neither a shell around a line nor a command before it changes what it is seen to do. */
static void check_in_context(const char *line, const struct normal_form *form)
{
    AUTO_FREE char *quoted = quote_shell(line);
    AUTO_FREE char *wrapped = xasprintf("sh -c -- %s", quoted);
    AUTO_FREE char *second = xasprintf("first\n%s", line);
    const char *const contexts[] = {wrapped, second};

    for (size_t i = 0; i < LENGTH(contexts); i++) {
        AUTO_NORMAL_FORM struct normal_form other = {0};
        if (normal_form_of_line(contexts[i], HOME, &other) < 0)
            continue;
        require_same_lines(&form->actions, &other.actions, 1);
        require_same_lines(&form->pipes, &other.pipes, 0);
    }
}

/* Whatever is in quotes is one word, and no command. */
static void check_quoted(const char *text)
{
    AUTO_SYNTAX struct syntax syntax = {.home = HOME};
    AUTO_FREE char *quoted = quote_shell(text);
    AUTO_FREE char *line = xasprintf("echo %s", quoted);
    const struct script *script = syntax_parse(&syntax, line);

    require(script->pipelines.count == 1);
    const struct pipeline *pipeline = script->pipelines.items[0];
    const struct shell_command *command = pipeline->commands.items[0];
    require(pipeline->commands.count == 1 && command->words.count == 2);
    const struct shell_word *word = command->words.items[1];
    require(strcmp(word->text, text) == 0 && word->substitutions.count == 0);
}

void fuzz_one(const struct buf *input)
{
    AUTO_NORMAL_FORM struct normal_form form = {0};

    if (!is_small(input)) {
        check_verdict(input->data, true);
        return;
    }
    int r = normal_form_of_line(input->data, HOME, &form);
    require(r == 0 || r == -E2BIG || r == -ELOOP);
    check_verdict(input->data, r == 0);
    check_quoted(input->data);
    if (r == 0)
        check_in_context(input->data, &form);
}
