#include "run/gymsh/normal_form.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/path.h"
#include "run/gymsh/syntax.h"
#include "run/gymsh/wrappers.h"

#include <string.h>

/* The reader in a pipe's line, whenever what is written gets run as commands. */
#define ANY_SHELL "sh"

enum {
    /* Pipes and text that is read again can multiply a command line. This bounds the result. */
    BUDGET = 64 << 20,
    COST_OF_A_LINE = 64,
    COST_OF_A_PARSED_BYTE = 16,
};

/* What flows through a pipe. */
struct pipe_data {
    struct strvec writers;           /* the lines of the commands that wrote to it */
    const char *text;                /* what they wrote, where the command line tells */
    const struct pipe_data *earlier; /* what they read, which may have passed through */
};

#define AUTO_PIPE_DATA AUTO(pipe_data_clear)

/* What surrounds a command. */
struct command_context {
    const struct pipe_data *input; /* may be NULL */
    struct pipe_data *output;
    const char *function; /* the one that it is part of, or NULL */
    bool is_forked;       /* in a pipeline or in the background, within that function */
};

struct normalizer {
    struct syntax syntax;
    struct normal_form *form;
    size_t spent;
};

static void visit_script(struct normalizer *normalizer, const struct script *script,
                         struct command_context context);
static void visit_words(struct normalizer *normalizer, struct words command,
                        struct command_context context);

static void add_text(struct buf *out, const char *start, const char *text, bool is_literal)
{
    bool needs_quotes = is_literal || (!*start && !*text) || strpbrk(text, " \t\n'|&;<>");
    const char *quote = needs_quotes ? "'" : "";

    buf_add_string(out, quote);
    buf_add_string(out, start);
    /* With no quote or newline inside, a rule can step over a quoted word with '[^']*'. */
    for (; *text; text++) {
        if (*text == '\'')
            buf_add_char(out, '"');
        else if (*text == '\n')
            buf_add_char(out, ' ');
        else
            buf_add_char(out, *text);
    }
    buf_add_string(out, quote);
}

static void add_word(struct buf *out, const struct shell_word *word, const char *home)
{
    if (path_is_within(word->text, home))
        add_text(out, "~", word->text + strlen(home), word->is_literal);
    else
        add_text(out, "", word->text, word->is_literal);
}

static char *unparse_word(const struct shell_word *word, const char *home)
{
    AUTO_BUF struct buf out = {0};

    add_word(&out, word, home);
    return buf_take(&out);
}

/* The project's ./bin/su is not the system's su, so it keeps its path. */
static const char *program_as_shown(struct words command)
{
    const char *path = command.items[0]->text;
    bool is_below_here = !strchr("/~$", *path) && !strstr(path, "../");

    return is_below_here ? path : program_of(command);
}

static char *unparse_command(struct words command, const char *home)
{
    AUTO_BUF struct buf out = {0};

    add_text(&out, "", program_as_shown(command), false);
    for (size_t i = 1; i < command.count; i++) {
        buf_add_char(&out, ' ');
        add_word(&out, command.items[i], home);
    }
    return buf_take(&out);
}

/* The words as they are, with `separator` between them. */
static char *join_words(struct words words, char separator)
{
    AUTO_BUF struct buf out = {0};

    for (size_t i = 0; i < words.count; i++) {
        if (i > 0)
            buf_add_char(&out, separator);
        buf_add_string(&out, words.items[i]->text);
    }
    return buf_take(&out);
}

static char *unescaped(const char *text)
{
    AUTO_BUF struct buf out = {0};

    while (*text) {
        char c = *text++;
        if (c == '\\')
            c = escape_decode(&text);
        buf_add_char(&out, c);
    }
    return buf_take(&out);
}

/* About what echo, printf or cat would print, given `input`; else NULL. `input` may be NULL. */
static const char *output_of(struct syntax *syntax, struct words command, const char *input)
{
    const char *program = program_of(command);
    struct words rest = {command.items + 1, command.count - 1};
    bool is_printf = strcmp(program, "printf") == 0;

    if (strcmp(program, "cat") == 0 && rest.count == 0)
        return input;
    if (!is_printf && strcmp(program, "echo") != 0)
        return NULL;
    while (rest.count > 0 && *rest.items[0]->text == '-')
        rest = (struct words){rest.items + 1, rest.count - 1};
    AUTO_FREE char *text = join_words(rest, is_printf ? '\n' : ' ');
    return syntax_keep(syntax, unescaped(text));
}

static void pipe_data_clear(struct pipe_data *data)
{
    vec_clear(&data->writers);
}

static void pipe_data_append(struct pipe_data *data, const struct pipe_data *more)
{
    VEC_EACH (char *, writer, &more->writers)
        vec_push(&data->writers, writer);
    data->text = more->text;
}

static struct words words_of(const struct word_vec *words)
{
    return (struct words){(struct shell_word **)words->items, words->count};
}

static const char *text_of(const struct pipe_data *data)
{
    return data ? data->text : NULL;
}

static bool can_afford(struct normalizer *normalizer, size_t cost)
{
    if (normalizer->spent <= BUDGET)
        normalizer->spent += cost;
    return normalizer->spent <= BUDGET;
}

static char *add_line(struct normalizer *normalizer, struct strvec *lines, char *line)
{
    can_afford(normalizer, strlen(line) + COST_OF_A_LINE);
    vec_push(lines, line);
    return line;
}

static void add_pipes(struct normalizer *normalizer, const struct pipe_data *data,
                      const char *reader)
{
    for (; data; data = data->earlier) {
        for (size_t i = 0; i < data->writers.count && can_afford(normalizer, 0); i++) {
            const char *writer = data->writers.items[i];
            add_line(normalizer, &normalizer->form->pipes, xasprintf("%s | %s", writer, reader));
        }
    }
}

/* Visits a command line inside another, such as that of `sh -c`. `text` may be NULL. */
static void visit_text(struct normalizer *normalizer, const char *text,
                       struct command_context context)
{
    if (text && can_afford(normalizer, strlen(text) * COST_OF_A_PARSED_BYTE))
        visit_script(normalizer, syntax_parse(&normalizer->syntax, text), context);
}

static void visit_substitutions(struct normalizer *normalizer, struct shell_word *word,
                                struct command_context context)
{
    VEC_EACH (const struct script *, script, &word->substitutions) {
        AUTO_PIPE_DATA struct pipe_data output = {0};
        context.output = &output;
        if (!script->is_written_to)
            visit_script(normalizer, script, context);
        if (script_at > 0 || !word->starts_substituted)
            continue;
        VEC_EACH (char *, writer, &output.writers)
            syntax_push(&normalizer->syntax, &word->sources, writer);
    }
}

/* Visits the commands in >(...), which read what the command around them has written. */
static void visit_readers(struct normalizer *normalizer, struct shell_word *word,
                          struct command_context context)
{
    const struct pipe_data written = {.writers = context.output->writers, .earlier = context.input};
    AUTO_PIPE_DATA struct pipe_data output = {0};

    context.input = &written;
    context.output = &output;
    VEC_EACH (const struct script *, script, &word->substitutions) {
        if (script->is_written_to)
            visit_script(normalizer, script, context);
    }
}

static void visit_xargs(struct normalizer *normalizer, struct words command,
                        struct command_context context)
{
    const char *known = text_of(context.input);
    char *input = syntax_keep(&normalizer->syntax, xstrdup(known ? known : ""));
    AUTO_VEC struct word_vec words = {0};
    char *rest = NULL;

    if (!can_afford(normalizer, strlen(input) * COST_OF_A_PARSED_BYTE))
        return;
    for (size_t i = 0; i < command.count; i++)
        vec_push(&words, command.items[i]);
    for (char *text = strtok_r(input, " \t\n", &rest); text; text = strtok_r(NULL, " \t\n", &rest))
        vec_push(&words, syntax_word(&normalizer->syntax, text));
    context.input = NULL;
    visit_words(normalizer, words_of(&words), context);
}

static void visit_wrapped(struct normalizer *normalizer, struct wrapped_cmd wrapped,
                          struct command_context context)
{
    if (wrapped.kind == WRAPPED_SCRIPT || wrapped.kind == WRAPPED_SCRIPT_FILE)
        add_pipes(normalizer, &(struct pipe_data){.writers = wrapped.words.items[0]->sources},
                  ANY_SHELL);
    if (wrapped.kind == WRAPPED_COMMAND) {
        visit_words(normalizer, wrapped.words, context);
    } else if (wrapped.kind == WRAPPED_ON_INPUT) {
        visit_xargs(normalizer, wrapped.words, context);
    } else if (wrapped.kind == WRAPPED_SCRIPT) {
        AUTO_FREE char *text = join_words(wrapped.words, ' ');
        visit_text(normalizer, text, context);
    } else if (wrapped.kind == WRAPPED_READ_INPUT) {
        const struct pipe_data *input = TAKE_PTR(context.input);
        add_pipes(normalizer, input, ANY_SHELL);
        visit_text(normalizer, text_of(input), context);
    }
}

static void visit_words(struct normalizer *normalizer, struct words command,
                        struct command_context context)
{
    if (command.count == 0 || !can_afford(normalizer, 0) || !syntax_enter(&normalizer->syntax))
        return;
    char *line = add_line(normalizer, &normalizer->form->actions,
                          unparse_command(command, normalizer->syntax.home));
    add_pipes(normalizer, context.input, line);
    vec_push(&context.output->writers, line);
    context.output->text = output_of(&normalizer->syntax, command, text_of(context.input));
    visit_wrapped(normalizer, wrapped_cmd_of(command), context);
    if (strcmp(program_of(command), "find") == 0) {
        for (struct words rest = command; rest.count > 0;)
            visit_words(normalizer, next_find_action(&rest), context);
    }
    syntax_leave(&normalizer->syntax);
}

static void add_forking_call(struct normalizer *normalizer, struct words command,
                             struct command_context context)
{
    if (!context.function || !context.is_forked || command.count == 0 ||
        strcmp(command.items[0]->text, context.function) != 0)
        return;
    AUTO_FREE char *name = unparse_word(command.items[0], normalizer->syntax.home);
    AUTO_FREE char *call = unparse_command(command, normalizer->syntax.home);
    add_line(normalizer, &normalizer->form->actions, xasprintf("%s() { %s & }", name, call));
}

/* Updates `input`, which only borrows its writers. */
static void add_redirect(struct normalizer *normalizer, const struct redirect *redirect,
                         struct pipe_data *input)
{
    const struct shell_word *target = redirect->target;

    if (redirect->kind != REDIRECT_WRITE) {
        input->writers = target->sources;
        input->text = redirect->kind == REDIRECT_TEXT ? target->text : NULL;
    }
    if (redirect->kind != REDIRECT_TEXT) {
        AUTO_FREE char *file = unparse_word(target, normalizer->syntax.home);
        char sign = redirect->kind == REDIRECT_WRITE ? '>' : '<';
        add_line(normalizer, &normalizer->form->actions, xasprintf("%c %s", sign, file));
    }
}

static void for_each_word(struct normalizer *normalizer, const struct shell_command *command,
                          struct command_context context,
                          void (*visit)(struct normalizer *, struct shell_word *,
                                        struct command_context))
{
    VEC_EACH (struct shell_word *, word, &command->data)
        visit(normalizer, word, context);
    VEC_EACH (struct shell_word *, word, &command->words)
        visit(normalizer, word, context);
    VEC_EACH (const struct redirect *, redirect, &command->redirects)
        visit(normalizer, redirect->target, context);
}

static void visit_command(struct normalizer *normalizer, const struct shell_command *command,
                          struct command_context context)
{
    struct pipe_data input = {.text = text_of(context.input), .earlier = context.input};

    for_each_word(normalizer, command, context, visit_substitutions);
    VEC_EACH (const struct redirect *, redirect, &command->redirects)
        add_redirect(normalizer, redirect, &input);
    context.input = &input;
    if (command->function) {
        context.function = command->function;
        context.is_forked = false;
    }
    if (command->body)
        visit_script(normalizer, command->body, context);
    visit_words(normalizer, words_of(&command->words), context);
    add_forking_call(normalizer, words_of(&command->words), context);
    for_each_word(normalizer, command, context, visit_readers);
}

static void visit_pipeline(struct normalizer *normalizer, const struct pipeline *pipeline,
                           struct command_context context)
{
    AUTO_PIPE_DATA struct pipe_data pipe = {.text = text_of(context.input),
                                            .earlier = context.input};
    struct command_context inner = context;

    inner.input = &pipe;
    inner.is_forked |= pipeline->in_background || pipeline->commands.count > 1;
    VEC_EACH (const struct shell_command *, command, &pipeline->commands) {
        AUTO_PIPE_DATA struct pipe_data output = {0};
        inner.output = &output;
        visit_command(normalizer, command, inner);
        pipe_data_append(&pipe, &output);
    }
    pipe_data_append(context.output, &pipe);
}

static void visit_script(struct normalizer *normalizer, const struct script *script,
                         struct command_context context)
{
    if (!syntax_enter(&normalizer->syntax))
        return;
    VEC_EACH (const struct pipeline *, pipeline, &script->pipelines)
        visit_pipeline(normalizer, pipeline, context);
    syntax_leave(&normalizer->syntax);
}

/* Without a home of its own, $HOME still has to differ from every other path. */
static struct normalizer normalizer_begin(const char *home, struct normal_form *form)
{
    bool is_usable = home && home[0] == '/' && home[1];

    return (struct normalizer){.syntax.home = is_usable ? home : "/~", .form = form};
}

static int normalizer_end(struct normalizer *normalizer)
{
    syntax_clear(&normalizer->syntax);
    if (normalizer->syntax.is_too_deep)
        return -ELOOP;
    return can_afford(normalizer, 0) ? 0 : -E2BIG;
}

int normal_form_of_line(const char *line, const char *home, struct normal_form *form)
{
    AUTO_PIPE_DATA struct pipe_data output = {0};
    struct normalizer normalizer = normalizer_begin(home, form);

    if (strlen(line) > MAX_COMMAND_LINE)
        return -E2BIG;
    visit_text(&normalizer, line, (struct command_context){.output = &output});
    return normalizer_end(&normalizer);
}

int normal_form_of_argv(const struct strvec *argv, const char *home, struct normal_form *form)
{
    AUTO_PIPE_DATA struct pipe_data output = {0};
    AUTO_VEC struct word_vec words = {0};
    struct normalizer normalizer = normalizer_begin(home, form);

    VEC_EACH (const char *, text, argv)
        vec_push(&words, syntax_word(&normalizer.syntax, text));
    visit_words(&normalizer, words_of(&words), (struct command_context){.output = &output});
    return normalizer_end(&normalizer);
}

void normal_form_clear(struct normal_form *form)
{
    vec_free_items(&form->actions);
    vec_free_items(&form->pipes);
}
