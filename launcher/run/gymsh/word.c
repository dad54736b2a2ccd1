#include "lib/alloc.h"
#include "lib/buf.h"
#include "run/gymsh/parser.h"
#include "run/gymsh/syntax.h"

#include <ctype.h>
#include <string.h>

enum {
    /* Looking ahead without a bound would take quadratic time. Longer is read as a subshell. */
    MAX_ARITHMETIC_LENGTH = 4096
};

/* A word that is being read. */
struct word_builder {
    struct bash_parser *parser;
    struct shell_word *word;
    struct buf text;
};

static void read_part(struct word_builder *builder);
static void read_expanding(struct word_builder *builder, char closer);

static struct word_builder builder_begin(struct bash_parser *parser)
{
    return (struct word_builder){.parser = parser, .word = syntax_word(parser->syntax, NULL)};
}

static struct shell_word *builder_finish(struct word_builder *builder)
{
    builder->word->text = syntax_keep(builder->parser->syntax, buf_take(&builder->text));
    return builder->word;
}

static void copy_char(struct word_builder *builder)
{
    buf_add_char(&builder->text, *builder->parser->at++);
}

static void add_quoted_char(struct word_builder *builder, char c)
{
    builder->word->is_literal |= strchr("*?[~$", c) != NULL;
    buf_add_char(&builder->text, c);
}

static bool is_pwd(const struct script *script)
{
    if (script->pipelines.count != 1)
        return false;
    const struct pipeline *pipeline = script->pipelines.items[0];
    if (pipeline->commands.count != 1)
        return false;
    const struct shell_command *command = pipeline->commands.items[0];
    const struct shell_word *program = command->words.count > 0 ? command->words.items[0] : NULL;
    return program && strcmp(program->text, "pwd") == 0;
}

/* A script's text stays out of the word, or `eval $(eval $(...))` would double the work at each
 * level. */
static void add_substitution(struct word_builder *builder, struct script *script)
{
    builder->word->starts_substituted |= builder->text.length == 0;
    syntax_push(builder->parser->syntax, &builder->word->substitutions, script);
    buf_add_string(&builder->text, is_pwd(script) ? "${PWD}" : "$()");
}

static void read_single_quoted(struct word_builder *builder, bool has_escapes)
{
    struct bash_parser *parser = builder->parser;

    builder->word->is_quoted = true;
    while (*parser->at && !parser_take(parser, "'")) {
        if (has_escapes && parser_take(parser, "\\"))
            add_quoted_char(builder, escape_decode(&parser->at));
        else
            add_quoted_char(builder, *parser->at++);
    }
}

static void read_backticks(struct word_builder *builder)
{
    struct bash_parser *parser = builder->parser;
    AUTO_BUF struct buf text = {0};

    while (*parser->at && !parser_take(parser, "`")) {
        if (*parser->at == '\\' && parser->at[1] && strchr("`$\\", parser->at[1]))
            parser->at++;
        buf_add_char(&text, *parser->at++);
    }
    AUTO_FREE char *inner = buf_take(&text);
    add_substitution(builder, syntax_parse(parser->syntax, inner));
}

/* Reads what follows "${". The forms of ${HOME} that can only give the home directory do so. */
static void read_braced(struct word_builder *builder, bool in_quotes)
{
    struct bash_parser *parser = builder->parser;
    size_t start = builder->text.length;
    bool was_literal = builder->word->is_literal;
    bool is_home = parser_sees(parser, "HOME}") || parser_sees(parser, "HOME%/}") ||
                   parser_sees(parser, "HOME:?") || parser_sees(parser, "HOME:-");

    if (!parser_enter(parser))
        return;
    buf_add_string(&builder->text, "${");
    if (in_quotes)
        read_expanding(builder, '}');
    while (!in_quotes && *parser->at && !parser_take(parser, "}"))
        read_part(builder);
    builder->word->is_literal = was_literal;
    if (is_home)
        builder->text.length = start;
    buf_add_string(&builder->text, is_home ? parser->syntax->home : "}");
    syntax_leave(parser->syntax);
}

static bool read_arithmetic(struct word_builder *builder)
{
    const struct shell_word *expression = parse_arithmetic(builder->parser);

    if (!expression)
        return false;
    VEC_EACH (struct script *, script, &expression->substitutions)
        syntax_push(builder->parser->syntax, &builder->word->substitutions, script);
    buf_add_string(&builder->text, "$(())");
    return true;
}

/* Reads what follows a "$". */
static void read_expansion(struct word_builder *builder, bool in_quotes)
{
    struct bash_parser *parser = builder->parser;

    if (read_arithmetic(builder))
        return;
    if (parser_take(parser, "(")) {
        add_substitution(builder, parse_substitution(parser));
    } else if (parser_take(parser, "{")) {
        read_braced(builder, in_quotes);
    } else if (strspn(parser->at, NAME_CHARACTERS) == 4 && parser_take(parser, "HOME")) {
        buf_add_string(&builder->text, parser->syntax->home);
    } else {
        buf_add_char(&builder->text, '$');
        if (*parser->at && strchr("$*?", *parser->at))
            copy_char(builder);
    }
}

/* Reads what follows a backslash. In quotes, only the characters in `special` need one. */
static void read_escaped(struct word_builder *builder, const char *special)
{
    struct bash_parser *parser = builder->parser;

    if (parser_take(parser, "\n"))
        return;
    builder->word->is_quoted = true;
    if (*parser->at && (!special || strchr(special, *parser->at)))
        add_quoted_char(builder, *parser->at++);
    else
        add_quoted_char(builder, '\\');
}

/* Reads as in double quotes, up to and with `closer`. */
static void read_expanding(struct word_builder *builder, char closer)
{
    struct bash_parser *parser = builder->parser;
    const char special[] = {'$', '`', '\\', closer, '"', '\0'};

    builder->word->is_quoted = true;
    while (*parser->at && *parser->at != closer) {
        if (parser_take(parser, "\\"))
            read_escaped(builder, special);
        else if (parser_take(parser, "$"))
            read_expansion(builder, true);
        else if (parser_take(parser, "`"))
            read_backticks(builder);
        else if (closer == '}' && parser_take(parser, "\""))
            read_expanding(builder, '"');
        else
            add_quoted_char(builder, *parser->at++);
    }
    parser->at += *parser->at != '\0';
}

/* Reads one character, quotation or expansion, outside quotes. */
static void read_part(struct word_builder *builder)
{
    struct bash_parser *parser = builder->parser;

    if (parser_take(parser, "\\"))
        read_escaped(builder, NULL);
    else if (parser_take(parser, "'"))
        read_single_quoted(builder, false);
    else if (parser_take(parser, "$'"))
        read_single_quoted(builder, true);
    else if (parser_take(parser, "\"") || parser_take(parser, "$\""))
        read_expanding(builder, '"');
    else if (parser_take(parser, "$"))
        read_expansion(builder, false);
    else if (parser_take(parser, "`"))
        read_backticks(builder);
    else
        copy_char(builder);
}

/* Reads a pattern such as @(a|b) or !(keep), whose parentheses start no subshell. */
static bool read_pattern_list(struct word_builder *builder)
{
    struct bash_parser *parser = builder->parser;
    size_t open = 0;

    if (!strchr("?*+@!", *parser->at) || parser->at[1] != '(')
        return false;
    copy_char(builder);
    do {
        open += *parser->at == '(';
        open -= *parser->at == ')';
        read_part(builder);
    } while (open > 0 && *parser->at);
    return true;
}

static bool read_process_substitution(struct word_builder *builder)
{
    bool is_written_to = parser_take(builder->parser, ">(");

    if (!is_written_to && !parser_take(builder->parser, "<("))
        return false;
    struct script *script = parse_substitution(builder->parser);
    script->is_written_to = is_written_to;
    add_substitution(builder, script);
    return true;
}

struct shell_word *parse_word(struct bash_parser *parser)
{
    const char *start = parser->at;
    struct word_builder builder = builder_begin(parser);

    while (*parser->at) {
        if (read_process_substitution(&builder) || read_pattern_list(&builder))
            continue;
        if (strchr(" \t\n;&|()<>", *parser->at))
            break;
        read_part(&builder);
    }
    return parser->at == start ? NULL : builder_finish(&builder);
}

struct shell_word *parse_expanding(struct syntax *syntax, const char *text)
{
    struct bash_parser parser = {.syntax = syntax, .at = text};
    struct word_builder builder = builder_begin(&parser);

    if (parser_enter(&parser)) {
        read_expanding(&builder, '\0');
        syntax_leave(syntax);
    }
    vec_clear(&parser.pending_documents);
    return builder_finish(&builder);
}

struct shell_word *parse_arithmetic(struct bash_parser *parser)
{
    if (!parser_sees(parser, "(("))
        return NULL;
    const char *inside = parser->at + 2;
    size_t length = 0;
    for (size_t open = 0; inside[length] != ')' || open > 0; length++) {
        if (!inside[length] || length == MAX_ARITHMETIC_LENGTH)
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

/* A NUL, or a code beyond a byte, becomes "?": no rule depends on which it was. */
static char take_code(const char **text, unsigned base, unsigned max_digits)
{
    static const char digits[] = "0123456789abcdef";
    unsigned code = 0;

    for (; max_digits > 0; max_digits--, (*text)++) {
        const char *digit = memchr(digits, tolower((unsigned char)**text), base);
        if (!digit)
            break;
        code = code * base + (unsigned)(digit - digits);
    }
    return code > 0 && code <= 0xff ? (char)code : '?';
}

char escape_decode(const char **text)
{
    static const char letters[] = "abeEfnrtv\\'\"?";
    static const char meanings[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
    char letter = **text;

    if (letter >= '0' && letter <= '7')
        return take_code(text, 8, 3);
    if (letter == 'x' || letter == 'u' || letter == 'U') {
        (*text)++;
        return take_code(text, 16, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
    }
    const char *known = letter ? strchr(letters, letter) : NULL;
    if (!known)
        return '\\';
    (*text)++;
    return meanings[known - letters];
}
