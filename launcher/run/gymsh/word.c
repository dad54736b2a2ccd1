#include "lib/alloc.h"
#include "lib/buf.h"
#include "run/gymsh/escapes.h"
#include "run/gymsh/parser.h"

enum {
    /* Looking ahead without a bound would take quadratic time. Longer is read as a subshell. */
    LONGEST_ARITHMETIC = 4096
};

/* A word that is being read. */
struct draft {
    struct parser *parser;
    struct word *word;
    struct buf text;
};

static void read_part(struct draft *draft);
static void read_expanding(struct draft *draft, char closer);

static struct draft draft_begin(struct parser *parser)
{
    return (struct draft){.parser = parser, .word = syntax_word(parser->syntax, NULL)};
}

static struct word *draft_finish(struct draft *draft)
{
    draft->word->text = syntax_keep(draft->parser->syntax, buf_take(&draft->text));
    return draft->word;
}

static void copy_char(struct draft *draft)
{
    buf_add_char(&draft->text, *draft->parser->at++);
}

static void add_quoted(struct draft *draft, char c)
{
    draft->word->is_literal |= strchr("*?[~$", c) != NULL;
    buf_add_char(&draft->text, c);
}

static bool is_pwd(const struct script *script)
{
    if (script->pipelines.count != 1)
        return false;
    const struct pipeline *pipeline = script->pipelines.items[0];
    if (pipeline->commands.count != 1)
        return false;
    const struct shell_command *command = pipeline->commands.items[0];
    const struct word *program = command->words.count > 0 ? command->words.items[0] : NULL;
    return program && strcmp(program->text, "pwd") == 0;
}

/* Its text stays out of the word, or `eval $(eval $(...))` would double the work at each level. */
static void add_substitution(struct draft *draft, struct script *script)
{
    draft->word->starts_substituted |= draft->text.length == 0;
    syntax_push(draft->parser->syntax, &draft->word->substitutions, script);
    buf_add_string(&draft->text, is_pwd(script) ? "${PWD}" : "$()");
}

static void read_single_quoted(struct draft *draft, bool has_escapes)
{
    struct parser *parser = draft->parser;

    draft->word->is_quoted = true;
    while (*parser->at && !parser_take(parser, "'")) {
        if (has_escapes && parser_take(parser, "\\"))
            add_quoted(draft, escape_decode(&parser->at));
        else
            add_quoted(draft, *parser->at++);
    }
}

static void read_backticks(struct draft *draft)
{
    struct parser *parser = draft->parser;
    AUTO_BUF struct buf text = {0};

    while (*parser->at && !parser_take(parser, "`")) {
        if (*parser->at == '\\' && parser->at[1] && strchr("`$\\", parser->at[1]))
            parser->at++;
        buf_add_char(&text, *parser->at++);
    }
    AUTO_FREE char *inner = buf_take(&text);
    add_substitution(draft, syntax_parse(parser->syntax, inner));
}

/* What follows "${". Of the forms of ${HOME}, those that can only give the home folder do so. */
static void read_braced(struct draft *draft, bool in_quotes)
{
    struct parser *parser = draft->parser;
    size_t start = draft->text.length;
    bool was_literal = draft->word->is_literal;
    bool is_home = parser_sees(parser, "HOME}") || parser_sees(parser, "HOME%/}") ||
                   parser_sees(parser, "HOME:?") || parser_sees(parser, "HOME:-");

    if (!parser_enter(parser))
        return;
    buf_add_string(&draft->text, "${");
    if (in_quotes)
        read_expanding(draft, '}');
    while (!in_quotes && *parser->at && !parser_take(parser, "}"))
        read_part(draft);
    draft->word->is_literal = was_literal;
    if (is_home)
        draft->text.length = start;
    buf_add_string(&draft->text, is_home ? parser->syntax->home : "}");
    syntax_leave(parser->syntax);
}

static bool read_arithmetic(struct draft *draft)
{
    const struct word *expression = parse_arithmetic(draft->parser);

    if (!expression)
        return false;
    VEC_EACH (struct script *, script, &expression->substitutions)
        syntax_push(draft->parser->syntax, &draft->word->substitutions, script);
    buf_add_string(&draft->text, "$(())");
    return true;
}

/* What follows a "$". */
static void read_expansion(struct draft *draft, bool in_quotes)
{
    struct parser *parser = draft->parser;

    if (read_arithmetic(draft))
        return;
    if (parser_take(parser, "(")) {
        add_substitution(draft, parse_substitution(parser));
    } else if (parser_take(parser, "{")) {
        read_braced(draft, in_quotes);
    } else if (strspn(parser->at, NAME_CHARACTERS) == 4 && parser_take(parser, "HOME")) {
        buf_add_string(&draft->text, parser->syntax->home);
    } else {
        buf_add_char(&draft->text, '$');
        if (*parser->at && strchr("$*?", *parser->at))
            copy_char(draft);
    }
}

/* What follows a backslash. In quotes, only the characters in `special` need one. */
static void read_escaped(struct draft *draft, const char *special)
{
    struct parser *parser = draft->parser;

    if (parser_take(parser, "\n"))
        return;
    draft->word->is_quoted = true;
    if (*parser->at && (!special || strchr(special, *parser->at)))
        add_quoted(draft, *parser->at++);
    else
        add_quoted(draft, '\\');
}

/* As in double quotes, up to and with `closer`. */
static void read_expanding(struct draft *draft, char closer)
{
    struct parser *parser = draft->parser;
    const char special[] = {'$', '`', '\\', closer, '"', '\0'};

    draft->word->is_quoted = true;
    while (*parser->at && *parser->at != closer) {
        if (parser_take(parser, "\\"))
            read_escaped(draft, special);
        else if (parser_take(parser, "$"))
            read_expansion(draft, true);
        else if (parser_take(parser, "`"))
            read_backticks(draft);
        else if (closer == '}' && parser_take(parser, "\""))
            read_expanding(draft, '"');
        else
            add_quoted(draft, *parser->at++);
    }
    parser->at += *parser->at != '\0';
}

/* One character, quotation or expansion, outside quotes. */
static void read_part(struct draft *draft)
{
    struct parser *parser = draft->parser;

    if (parser_take(parser, "\\"))
        read_escaped(draft, NULL);
    else if (parser_take(parser, "'"))
        read_single_quoted(draft, false);
    else if (parser_take(parser, "$'"))
        read_single_quoted(draft, true);
    else if (parser_take(parser, "\"") || parser_take(parser, "$\""))
        read_expanding(draft, '"');
    else if (parser_take(parser, "$"))
        read_expansion(draft, false);
    else if (parser_take(parser, "`"))
        read_backticks(draft);
    else
        copy_char(draft);
}

/* A pattern such as @(a|b) or !(keep), whose parentheses start no subshell. */
static bool read_pattern_list(struct draft *draft)
{
    struct parser *parser = draft->parser;
    size_t open = 0;

    if (!strchr("?*+@!", *parser->at) || parser->at[1] != '(')
        return false;
    copy_char(draft);
    do {
        open += *parser->at == '(';
        open -= *parser->at == ')';
        read_part(draft);
    } while (open > 0 && *parser->at);
    return true;
}

static bool read_process_substitution(struct draft *draft)
{
    bool is_written_to = parser_take(draft->parser, ">(");

    if (!is_written_to && !parser_take(draft->parser, "<("))
        return false;
    struct script *script = parse_substitution(draft->parser);
    script->is_written_to = is_written_to;
    add_substitution(draft, script);
    return true;
}

struct word *parse_word(struct parser *parser)
{
    const char *start = parser->at;
    struct draft draft = draft_begin(parser);

    while (*parser->at) {
        if (read_process_substitution(&draft) || read_pattern_list(&draft))
            continue;
        if (strchr(" \t\n;&|()<>", *parser->at))
            break;
        read_part(&draft);
    }
    return parser->at == start ? NULL : draft_finish(&draft);
}

struct word *parse_expanding(struct syntax *syntax, const char *text)
{
    struct parser parser = {.syntax = syntax, .at = text};
    struct draft draft = draft_begin(&parser);

    if (parser_enter(&parser)) {
        read_expanding(&draft, '\0');
        syntax_leave(syntax);
    }
    vec_clear(&parser.awaited);
    return draft_finish(&draft);
}

struct word *parse_arithmetic(struct parser *parser)
{
    if (!parser_sees(parser, "(("))
        return NULL;
    const char *inside = parser->at + 2;
    size_t length = 0;
    for (size_t open = 0; inside[length] != ')' || open > 0; length++) {
        if (!inside[length] || length == LONGEST_ARITHMETIC)
            return NULL;
        open += inside[length] == '(';
        open -= inside[length] == ')';
    }
    if (inside[length + 1] != ')')
        return NULL;
    AUTO_FREE char *expression = xstrndup(inside, length);
    parser->at = inside + length + 2;
    return parse_expanding(parser->syntax, expression);
}
