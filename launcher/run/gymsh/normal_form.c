#include "run/gymsh/normal_form.h"

#include "lib/alloc.h"
#include "run/gymsh/unparse.h"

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
struct stream {
    struct strvec writers;        /* the lines of the commands that wrote to it */
    const char *text;             /* what they wrote, where the command line tells */
    const struct stream *earlier; /* what they read, which may have passed through */
};

#define AUTO_STREAM AUTO(stream_clear)

/* Where a command stands. */
struct dir_name {
    const struct stream *input; /* may be NULL */
    struct stream *output;
    const char *function; /* the one that it is part of, or NULL */
    bool is_forked;       /* in a pipeline or in the background, within that function */
};

struct walk {
    struct syntax syntax;
    struct normal_form *form;
    size_t spent;
};

static void visit_script(struct walk *walk, const struct script *script, struct dir_name place);
static void visit_words(struct walk *walk, struct words command, struct dir_name place);

static void stream_clear(struct stream *stream)
{
    vec_clear(&stream->writers);
}

static void stream_append(struct stream *stream, const struct stream *more)
{
    VEC_EACH (char *, writer, &more->writers)
        vec_push(&stream->writers, writer);
    stream->text = more->text;
}

static struct words words_of(const struct word_vec *words)
{
    return (struct words){(struct word **)words->items, words->count};
}

static const char *text_of(const struct stream *stream)
{
    return stream ? stream->text : NULL;
}

static bool can_afford(struct walk *walk, size_t cost)
{
    if (walk->spent <= BUDGET)
        walk->spent += cost;
    return walk->spent <= BUDGET;
}

static char *add_line(struct walk *walk, struct strvec *lines, char *line)
{
    can_afford(walk, strlen(line) + COST_OF_A_LINE);
    vec_push(lines, line);
    return line;
}

static void add_pipes(struct walk *walk, const struct stream *stream, const char *reader)
{
    for (; stream; stream = stream->earlier) {
        for (size_t i = 0; i < stream->writers.count && can_afford(walk, 0); i++) {
            const char *writer = stream->writers.items[i];
            add_line(walk, &walk->form->pipes, xasprintf("%s | %s", writer, reader));
        }
    }
}

/* A command line that only appears on the way, as that of `sh -c` does. `text` may be NULL. */
static void visit_text(struct walk *walk, const char *text, struct dir_name place)
{
    if (text && can_afford(walk, strlen(text) * COST_OF_A_PARSED_BYTE))
        visit_script(walk, syntax_parse(&walk->syntax, text), place);
}

static void visit_substitutions(struct walk *walk, struct word *word, struct dir_name place)
{
    VEC_EACH (const struct script *, script, &word->substitutions) {
        AUTO_STREAM struct stream output = {0};
        place.output = &output;
        if (!script->is_written_to)
            visit_script(walk, script, place);
        if (script_at > 0 || !word->starts_substituted)
            continue;
        VEC_EACH (char *, writer, &output.writers)
            syntax_push(&walk->syntax, &word->sources, writer);
    }
}

/* The commands in >(...), which read what the command around them has written. */
static void visit_readers(struct walk *walk, struct word *word, struct dir_name place)
{
    const struct stream written = {.writers = place.output->writers, .earlier = place.input};
    AUTO_STREAM struct stream output = {0};

    place.input = &written;
    place.output = &output;
    VEC_EACH (const struct script *, script, &word->substitutions) {
        if (script->is_written_to)
            visit_script(walk, script, place);
    }
}

static void visit_xargs(struct walk *walk, struct words command, struct dir_name place)
{
    const char *known = text_of(place.input);
    char *input = syntax_keep(&walk->syntax, xstrdup(known ? known : ""));
    AUTO_VEC struct word_vec words = {0};
    char *rest = NULL;

    if (!can_afford(walk, strlen(input) * COST_OF_A_PARSED_BYTE))
        return;
    for (size_t i = 0; i < command.count; i++)
        vec_push(&words, command.items[i]);
    for (char *text = strtok_r(input, " \t\n", &rest); text; text = strtok_r(NULL, " \t\n", &rest))
        vec_push(&words, syntax_word(&walk->syntax, text));
    place.input = NULL;
    visit_words(walk, words_of(&words), place);
}

static void visit_wrapped(struct walk *walk, struct wrapped_cmd wrapped, struct dir_name place)
{
    if (wrapped.kind == WRAPPED_SCRIPT || wrapped.kind == WRAPPED_SCRIPT_FILE)
        add_pipes(walk, &(struct stream){.writers = wrapped.words.items[0]->sources}, ANY_SHELL);
    if (wrapped.kind == WRAPPED_COMMAND) {
        visit_words(walk, wrapped.words, place);
    } else if (wrapped.kind == WRAPPED_ON_INPUT) {
        visit_xargs(walk, wrapped.words, place);
    } else if (wrapped.kind == WRAPPED_SCRIPT) {
        AUTO_FREE char *text = join_words(wrapped.words, ' ');
        visit_text(walk, text, place);
    } else if (wrapped.kind == WRAPPED_READ_INPUT) {
        const struct stream *input = TAKE_PTR(place.input);
        add_pipes(walk, input, ANY_SHELL);
        visit_text(walk, text_of(input), place);
    }
}

static void visit_words(struct walk *walk, struct words command, struct dir_name place)
{
    if (command.count == 0 || !can_afford(walk, 0) || !syntax_enter(&walk->syntax))
        return;
    char *line = add_line(walk, &walk->form->actions, unparse_command(command, walk->syntax.home));
    add_pipes(walk, place.input, line);
    vec_push(&place.output->writers, line);
    place.output->text = output_of(&walk->syntax, command, text_of(place.input));
    visit_wrapped(walk, wrapped_cmd_of(command), place);
    if (strcmp(program_of(command), "find") == 0) {
        for (struct words rest = command; rest.count > 0;)
            visit_words(walk, next_find_action(&rest), place);
    }
    syntax_leave(&walk->syntax);
}

static void add_forking_call(struct walk *walk, struct words command, struct dir_name place)
{
    if (!place.function || !place.is_forked || command.count == 0 ||
        strcmp(command.items[0]->text, place.function) != 0)
        return;
    AUTO_FREE char *name = unparse_word(command.items[0], walk->syntax.home);
    AUTO_FREE char *call = unparse_command(command, walk->syntax.home);
    add_line(walk, &walk->form->actions, xasprintf("%s() { %s & }", name, call));
}

/* Updates `input`, which only borrows its writers. */
static void add_redirect(struct walk *walk, const struct redirect *redirect, struct stream *input)
{
    const struct word *target = redirect->target;

    if (redirect->kind != REDIRECT_WRITE) {
        input->writers = target->sources;
        input->text = redirect->kind == REDIRECT_TEXT ? target->text : NULL;
    }
    if (redirect->kind != REDIRECT_TEXT) {
        AUTO_FREE char *file = unparse_word(target, walk->syntax.home);
        char sign = redirect->kind == REDIRECT_WRITE ? '>' : '<';
        add_line(walk, &walk->form->actions, xasprintf("%c %s", sign, file));
    }
}

static void for_each_word(struct walk *walk, const struct shell_command *command,
                          struct dir_name place,
                          void (*visit)(struct walk *, struct word *, struct dir_name))
{
    VEC_EACH (struct word *, word, &command->data)
        visit(walk, word, place);
    VEC_EACH (struct word *, word, &command->words)
        visit(walk, word, place);
    VEC_EACH (const struct redirect *, redirect, &command->redirects)
        visit(walk, redirect->target, place);
}

static void visit_command(struct walk *walk, const struct shell_command *command,
                          struct dir_name place)
{
    struct stream input = {.text = text_of(place.input), .earlier = place.input};

    for_each_word(walk, command, place, visit_substitutions);
    VEC_EACH (const struct redirect *, redirect, &command->redirects)
        add_redirect(walk, redirect, &input);
    place.input = &input;
    if (command->function) {
        place.function = command->function;
        place.is_forked = false;
    }
    if (command->body)
        visit_script(walk, command->body, place);
    visit_words(walk, words_of(&command->words), place);
    add_forking_call(walk, words_of(&command->words), place);
    for_each_word(walk, command, place, visit_readers);
}

static void visit_pipeline(struct walk *walk, const struct pipeline *pipeline,
                           struct dir_name place)
{
    AUTO_STREAM struct stream pipe = {.text = text_of(place.input), .earlier = place.input};
    struct dir_name rundir = place;

    rundir.input = &pipe;
    rundir.is_forked |= pipeline->in_background || pipeline->commands.count > 1;
    VEC_EACH (const struct shell_command *, command, &pipeline->commands) {
        AUTO_STREAM struct stream output = {0};
        rundir.output = &output;
        visit_command(walk, command, rundir);
        stream_append(&pipe, &output);
    }
    stream_append(place.output, &pipe);
}

static void visit_script(struct walk *walk, const struct script *script, struct dir_name place)
{
    if (!syntax_enter(&walk->syntax))
        return;
    VEC_EACH (const struct pipeline *, pipeline, &script->pipelines)
        visit_pipeline(walk, pipeline, place);
    syntax_leave(&walk->syntax);
}

/* Without a home of its own, $HOME still has to differ from every other path. */
static struct walk walk_begin(const char *home, struct normal_form *form)
{
    bool is_usable = home && home[0] == '/' && home[1];

    return (struct walk){.syntax.home = is_usable ? home : "/~", .form = form};
}

static int walk_end(struct walk *walk)
{
    syntax_clear(&walk->syntax);
    if (walk->syntax.is_too_deep)
        return -ELOOP;
    return can_afford(walk, 0) ? 0 : -E2BIG;
}

int normal_form_of_line(const char *line, const char *home, struct normal_form *form)
{
    AUTO_STREAM struct stream output = {0};
    struct walk walk = walk_begin(home, form);

    if (strlen(line) > MAX_COMMAND_LINE)
        return -E2BIG;
    visit_text(&walk, line, (struct dir_name){.output = &output});
    return walk_end(&walk);
}

int normal_form_of_argv(const struct strvec *argv, const char *home, struct normal_form *form)
{
    AUTO_STREAM struct stream output = {0};
    AUTO_VEC struct word_vec words = {0};
    struct walk walk = walk_begin(home, form);

    VEC_EACH (const char *, text, argv)
        vec_push(&words, syntax_word(&walk.syntax, text));
    visit_words(&walk, words_of(&words), (struct dir_name){.output = &output});
    return walk_end(&walk);
}

void normal_form_clear(struct normal_form *form)
{
    vec_free_items(&form->actions);
    vec_free_items(&form->pipes);
}
