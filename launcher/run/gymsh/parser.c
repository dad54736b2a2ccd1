#include "run/gymsh/parser.h"

static struct script *parse_script(struct parser *parser, const char *closer);
static struct shell_command *parse_command(struct parser *parser);

bool parser_enter(struct parser *parser)
{
    if (syntax_enter(parser->syntax))
        return true;
    parser->at = "";
    return false;
}

void parser_skip_blanks(struct parser *parser)
{
    do
        parser->at += strspn(parser->at, " \t");
    while (parser_take(parser, "\\\n"));
    if (*parser->at == '#')
        parser->at = strchrnul(parser->at, '\n');
}

static void skip_blank_lines(struct parser *parser)
{
    for (parser_skip_blanks(parser); parser_take(parser, "\n"); parser_skip_blanks(parser))
        parse_here_documents(parser);
}

static bool sees_keyword(const struct parser *parser, const char *keyword)
{
    return parser_sees(parser, keyword) && strchr(" \t\n;&|()<>", parser->at[strlen(keyword)]);
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
    parser_skip_blanks(parser);
    return sees_keyword(parser, keyword) && parser_take(parser, keyword);
}

/* `word` may be NULL. */
static bool add_data(struct parser *parser, struct shell_command *command, struct word *word)
{
    if (word)
        syntax_push(parser->syntax, &command->data, word);
    return word != NULL;
}

/* Words up to and with `closer`. An operator among them starts no command. */
static void parse_data(struct parser *parser, struct shell_command *command, const char *closer)
{
    for (skip_blank_lines(parser); *parser->at; skip_blank_lines(parser)) {
        if (parser_take(parser, closer))
            return;
        if (!add_data(parser, command, parse_word(parser)))
            parser->at++;
    }
}

static void append_command(struct parser *parser, struct script *script,
                           struct shell_command *command)
{
    struct pipeline *pipeline = syntax_new(parser->syntax, sizeof *pipeline);

    syntax_push(parser->syntax, &pipeline->commands, command);
    syntax_push(parser->syntax, &script->pipelines, pipeline);
}

/* The "a | b)" before a branch of `case`, as a command that holds only data. */
static void parse_patterns(struct parser *parser, struct script *script)
{
    struct shell_command *command = syntax_new(parser->syntax, sizeof *command);

    skip_blank_lines(parser);
    if (!sees_keyword(parser, "esac"))
        parse_data(parser, command, ")");
    append_command(parser, script, command);
}

/* The "WORD in" after `for` or `case`. False if there is no "in". */
static bool parse_head(struct parser *parser, struct shell_command *command)
{
    parser_skip_blanks(parser);
    add_data(parser, command, parse_word(parser));
    skip_blank_lines(parser);
    return take_keyword(parser, "in");
}

static void parse_loop_head(struct parser *parser, struct shell_command *command)
{
    parser_skip_blanks(parser);
    if (add_data(parser, command, parse_arithmetic(parser)) || !parse_head(parser, command))
        return;
    do
        parser_skip_blanks(parser);
    while (add_data(parser, command, parse_word(parser)));
}

static struct script *parse_parenthesized(struct parser *parser)
{
    parser->open_parentheses++;
    struct script *script = parse_script(parser, NULL);
    parser->open_parentheses--;
    parser_take(parser, ")");
    return script;
}

struct script *parse_substitution(struct parser *parser)
{
    /* A newline in here does not start the here-documents of the command around it. */
    struct parser inner = {.syntax = parser->syntax, .at = parser->at};
    struct script *script = parse_parenthesized(&inner);

    parser->at = inner.at;
    VEC_EACH (void *, document, &inner.awaited)
        vec_push(&parser->awaited, document);
    vec_clear(&inner.awaited);
    return script;
}

static bool take_empty_parentheses(struct parser *parser)
{
    parser_skip_blanks(parser);
    if (*parser->at != '(')
        return false;
    const char *inside = parser->at + 1 + strspn(parser->at + 1, " \t");
    if (*inside == ')')
        parser->at = inside + 1;
    return *inside == ')';
}

static void parse_function_body(struct parser *parser, struct shell_command *command,
                                const struct word *name)
{
    skip_blank_lines(parser);
    if (!name || !parser_enter(parser))
        return;
    command->function = name->text;
    command->body = syntax_new(parser->syntax, sizeof *command->body);
    append_command(parser, command->body, parse_command(parser));
    syntax_leave(parser->syntax);
}

static void parse_function(struct parser *parser, struct shell_command *command)
{
    parser_skip_blanks(parser);
    const struct word *name = parse_word(parser);
    take_empty_parentheses(parser);
    parse_function_body(parser, command, name);
}

/* False unless a compound command is next. */
static bool parse_compound(struct parser *parser, struct shell_command *command)
{
    if (add_data(parser, command, parse_arithmetic(parser)))
        return true;
    if (parser_take(parser, "(")) {
        command->body = parse_parenthesized(parser);
    } else if (take_keyword(parser, "{")) {
        command->body = parse_script(parser, "}");
    } else if (take_keyword(parser, "if")) {
        command->body = parse_script(parser, "fi");
    } else if (take_keyword(parser, "while") || take_keyword(parser, "until")) {
        command->body = parse_script(parser, "done");
    } else if (take_keyword(parser, "for") || take_keyword(parser, "select")) {
        parse_loop_head(parser, command);
        command->body = parse_script(parser, "done");
    } else if (take_keyword(parser, "case")) {
        parse_head(parser, command);
        command->body = parse_script(parser, "esac");
    } else if (take_keyword(parser, "[[")) {
        parse_data(parser, command, "]]");
    } else if (take_keyword(parser, "function")) {
        parse_function(parser, command);
    } else {
        return false;
    }
    return true;
}

static bool is_assignment(const char *text)
{
    const char *rest = text + strspn(text, NAME_CHARACTERS);

    if (rest == text)
        return false;
    if (*rest == '[') {
        rest += 1 + strcspn(rest + 1, "[] \n"); /* past a "[", each word could read to the end */
        rest += *rest == ']';
    }
    return rest[*rest == '+'] == '=';
}

/* False at the command's end. */
static bool parse_argument(struct parser *parser, struct shell_command *command)
{
    bool assigns = is_assignment(parser->at);
    struct word *word = parse_word(parser);

    if (!word)
        return false;
    bool is_first = command->words.count == 0;
    if (is_first && !assigns && take_empty_parentheses(parser)) {
        parse_function_body(parser, command, word);
        return false;
    }
    syntax_push(parser->syntax, is_first && assigns ? &command->data : &command->words, word);
    if (assigns && parser_take(parser, "("))
        parse_data(parser, command, ")");
    return true;
}

/* To the rules it is all one whether, or how often, a command is reached. */
static bool take_leading_keyword(struct parser *parser)
{
    static const char *const keywords[] = {"then", "else",    "elif", "do",
                                           "!",    "time -p", "time", "coproc"};

    for (size_t i = 0; i < LENGTH(keywords); i++) {
        if (take_keyword(parser, keywords[i]))
            return true;
    }
    return false;
}

static struct shell_command *parse_command(struct parser *parser)
{
    struct shell_command *command = syntax_new(parser->syntax, sizeof *command);

    while (take_leading_keyword(parser))
        continue;
    bool is_compound = parse_compound(parser, command);
    do
        parser_skip_blanks(parser);
    while (parse_redirect(parser, command) || (!is_compound && parse_argument(parser, command)));
    return command;
}

static struct pipeline *parse_pipeline(struct parser *parser)
{
    struct pipeline *pipeline = syntax_new(parser->syntax, sizeof *pipeline);

    for (;;) {
        syntax_push(parser->syntax, &pipeline->commands, parse_command(parser));
        if (parser_sees(parser, "||") || !(parser_take(parser, "|&") || parser_take(parser, "|")))
            break;
        skip_blank_lines(parser);
    }
    pipeline->in_background = parser_sees(parser, "&") && !parser_sees(parser, "&&");
    return pipeline;
}

static bool take_branch_end(struct parser *parser)
{
    return parser_take(parser, ";;&") || parser_take(parser, ";;") || parser_take(parser, ";&");
}

/* Up to and with the keyword `closer`, or up to a ")" that is awaited. */
static struct script *parse_script(struct parser *parser, const char *closer)
{
    struct script *script = syntax_new(parser->syntax, sizeof *script);
    bool is_case = closer && strcmp(closer, "esac") == 0;

    if (!parser_enter(parser))
        return script;
    if (is_case)
        parse_patterns(parser, script);
    for (skip_blank_lines(parser); *parser->at; skip_blank_lines(parser)) {
        if ((closer && take_keyword(parser, closer)) ||
            (*parser->at == ')' && parser->open_parentheses > 0))
            break;
        if (is_case && take_branch_end(parser))
            parse_patterns(parser, script);
        else if (strchr(";&|)", *parser->at))
            parser->at++;
        else
            syntax_push(parser->syntax, &script->pipelines, parse_pipeline(parser));
    }
    syntax_leave(parser->syntax);
    return script;
}

struct script *syntax_parse(struct syntax *syntax, const char *text)
{
    struct parser parser = {.syntax = syntax, .at = text};
    struct script *script = parse_script(&parser, NULL);

    vec_clear(&parser.awaited);
    return script;
}
