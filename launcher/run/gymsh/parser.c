#include "run/gymsh/parser.h"

#include "lib/alloc.h"
#include "lib/buf.h"

static struct script *parse_script(struct bash_parser *parser, const char *closer);
static struct shell_command *parse_command(struct bash_parser *parser);

struct shell_word *syntax_word(struct syntax *syntax, const char *text)
{
    return syntax_keep(syntax, NEW(struct shell_word, .text = text));
}

bool syntax_enter(struct syntax *syntax)
{
    syntax->is_too_deep |= syntax->depth == MAX_NESTING;
    if (syntax->is_too_deep)
        return false;
    syntax->depth++;
    return true;
}

void syntax_leave(struct syntax *syntax)
{
    syntax->depth--;
}

void *syntax_keep(struct syntax *syntax, void *block)
{
    vec_push(&syntax->blocks, block);
    return block;
}

void *syntax_new(struct syntax *syntax, size_t size)
{
    return syntax_keep(syntax, xzalloc(size));
}

void syntax_push_raw(struct syntax *syntax, struct raw_vec *list, void *item)
{
    if (!list->items)
        vec_push(&syntax->lists, list);
    raw_vec_push(list, item);
}

void syntax_clear(struct syntax *syntax)
{
    VEC_EACH (struct raw_vec *, list, &syntax->lists)
        raw_vec_clear(list);
    vec_clear(&syntax->lists);
    vec_free_items(&syntax->blocks);
}

bool parser_enter(struct bash_parser *parser)
{
    if (syntax_enter(parser->syntax))
        return true;
    parser->at = "";
    return false;
}

void parser_skip_blanks(struct bash_parser *parser)
{
    do
        parser->at += strspn(parser->at, " \t");
    while (parser_take(parser, "\\\n"));
    if (*parser->at == '#')
        parser->at = strchrnul(parser->at, '\n');
}

struct here_document {
    struct redirect *redirect; /* its target is the delimiter until the text is read */
    bool strips_tabs;
};

struct redirect_operator {
    const char *text;
    enum redirect_kind kind;
};

/* An operator comes before those that it starts with. */
static const struct redirect_operator OPERATORS[] = {
    {"<<<", REDIRECT_TEXT}, {"<<-", REDIRECT_TEXT}, {"<<", REDIRECT_TEXT},   {"<>", REDIRECT_WRITE},
    {"<&", REDIRECT_READ},  {"<", REDIRECT_READ},   {">>", REDIRECT_WRITE},  {">|", REDIRECT_WRITE},
    {">&", REDIRECT_WRITE}, {">", REDIRECT_WRITE},  {"&>>", REDIRECT_WRITE}, {"&>", REDIRECT_WRITE},
};

/* Passes the "2" or "{name}" that may stand before an operator. */
static const char *skip_descriptor(const char *text)
{
    const char *end = text + strspn(text, "0123456789");

    if (*text == '{') {
        end = text + 1 + strspn(text + 1, NAME_CHARACTERS);
        end = *end == '}' ? end + 1 : text;
    }
    return *end == '<' || *end == '>' ? end : text;
}

static const struct redirect_operator *take_operator(struct bash_parser *parser)
{
    struct bash_parser ahead = {.at = skip_descriptor(parser->at)};

    if (parser_sees(&ahead, "<(") || parser_sees(&ahead, ">("))
        return NULL;
    for (size_t i = 0; i < LENGTH(OPERATORS); i++) {
        if (parser_take(&ahead, OPERATORS[i].text)) {
            parser->at = ahead.at;
            return &OPERATORS[i];
        }
    }
    return NULL;
}

static bool copies_descriptor(const char *sign, const struct shell_word *target)
{
    return sign[1] == '&' && target->text[strspn(target->text, "0123456789-")] == '\0';
}

/* Returns false unless a redirect is next. */
static bool parse_redirect(struct bash_parser *parser, struct shell_command *command)
{
    const struct redirect_operator *sign = take_operator(parser);

    if (!sign)
        return false;
    parser_skip_blanks(parser);
    struct shell_word *target = parse_word(parser);
    if (!target || copies_descriptor(sign->text, target))
        return true;
    struct redirect *redirect =
        syntax_keep(parser->syntax, NEW(struct redirect, sign->kind, target));
    syntax_push(parser->syntax, &command->redirects, redirect);
    if (sign->kind == REDIRECT_TEXT && sign->text[2] != '<')
        vec_push(
            &parser->pending_documents,
            syntax_keep(parser->syntax, NEW(struct here_document, redirect, sign->text[2] == '-')));
    return true;
}

/* In a substitution, bash lets the ")" follow on the same line. */
static bool take_delimiter(struct bash_parser *parser, const char *delimiter)
{
    const char *end = parser->at;

    for (; *delimiter; delimiter++, end++) {
        if (*end != *delimiter || *end == '\n')
            return false;
    }
    if (*end && *end != '\n' && !(*end == ')' && parser->open_parentheses > 0))
        return false;
    parser->at = end + (*end == '\n');
    return true;
}

static char *take_document(struct bash_parser *parser, const struct here_document *document)
{
    AUTO_BUF struct buf text = {0};

    while (*parser->at) {
        if (document->strips_tabs)
            parser->at += strspn(parser->at, "\t");
        if (take_delimiter(parser, document->redirect->target->text))
            break;
        size_t length = strcspn(parser->at, "\n");
        length += parser->at[length] == '\n';
        buf_add(&text, parser->at, length);
        parser->at += length;
    }
    return syntax_keep(parser->syntax, buf_take(&text));
}

/* Reads the pending here-documents, from the start of a line. */
static void parse_here_documents(struct bash_parser *parser)
{
    VEC_EACH (const struct here_document *, document, &parser->pending_documents) {
        struct shell_word **target = &document->redirect->target;
        const char *text = take_document(parser, document);
        *target = (*target)->is_quoted ? syntax_word(parser->syntax, text)
                                       : parse_expanding(parser->syntax, text);
    }
    vec_clear(&parser->pending_documents);
}

static void skip_blank_lines(struct bash_parser *parser)
{
    for (parser_skip_blanks(parser); parser_take(parser, "\n"); parser_skip_blanks(parser))
        parse_here_documents(parser);
}

static bool sees_keyword(const struct bash_parser *parser, const char *keyword)
{
    return parser_sees(parser, keyword) && strchr(" \t\n;&|()<>", parser->at[strlen(keyword)]);
}

static bool take_keyword(struct bash_parser *parser, const char *keyword)
{
    parser_skip_blanks(parser);
    return sees_keyword(parser, keyword) && parser_take(parser, keyword);
}

/* `word` may be NULL. */
static bool add_data(struct bash_parser *parser, struct shell_command *command,
                     struct shell_word *word)
{
    if (word)
        syntax_push(parser->syntax, &command->data, word);
    return word != NULL;
}

/* Reads words up to and with `closer`. An operator among them starts no command. */
static void parse_data(struct bash_parser *parser, struct shell_command *command,
                       const char *closer)
{
    for (skip_blank_lines(parser); *parser->at; skip_blank_lines(parser)) {
        if (parser_take(parser, closer))
            return;
        if (!add_data(parser, command, parse_word(parser)))
            parser->at++;
    }
}

static void append_command(struct bash_parser *parser, struct script *script,
                           struct shell_command *command)
{
    struct pipeline *pipeline = syntax_new(parser->syntax, sizeof *pipeline);

    syntax_push(parser->syntax, &pipeline->commands, command);
    syntax_push(parser->syntax, &script->pipelines, pipeline);
}

/* Reads the "a | b)" before a branch of `case`, as a command that holds only data. */
static void parse_patterns(struct bash_parser *parser, struct script *script)
{
    struct shell_command *command = syntax_new(parser->syntax, sizeof *command);

    skip_blank_lines(parser);
    if (!sees_keyword(parser, "esac"))
        parse_data(parser, command, ")");
    append_command(parser, script, command);
}

/* Reads the "WORD in" after `for` or `case`. Returns false if there is no "in". */
static bool parse_head(struct bash_parser *parser, struct shell_command *command)
{
    parser_skip_blanks(parser);
    add_data(parser, command, parse_word(parser));
    skip_blank_lines(parser);
    return take_keyword(parser, "in");
}

static void parse_loop_head(struct bash_parser *parser, struct shell_command *command)
{
    parser_skip_blanks(parser);
    if (add_data(parser, command, parse_arithmetic(parser)) || !parse_head(parser, command))
        return;
    do
        parser_skip_blanks(parser);
    while (add_data(parser, command, parse_word(parser)));
}

static struct script *parse_parenthesized(struct bash_parser *parser)
{
    parser->open_parentheses++;
    struct script *script = parse_script(parser, NULL);
    parser->open_parentheses--;
    parser_take(parser, ")");
    return script;
}

struct script *parse_substitution(struct bash_parser *parser)
{
    /* A newline in here does not start the here-documents of the command around it. */
    struct bash_parser inner = {.syntax = parser->syntax, .at = parser->at};
    struct script *script = parse_parenthesized(&inner);

    parser->at = inner.at;
    VEC_EACH (struct here_document *, document, &inner.pending_documents)
        vec_push(&parser->pending_documents, document);
    vec_clear(&inner.pending_documents);
    return script;
}

static bool take_empty_parentheses(struct bash_parser *parser)
{
    parser_skip_blanks(parser);
    if (*parser->at != '(')
        return false;
    const char *inside = parser->at + 1 + strspn(parser->at + 1, " \t");
    if (*inside == ')')
        parser->at = inside + 1;
    return *inside == ')';
}

static void parse_function_body(struct bash_parser *parser, struct shell_command *command,
                                const struct shell_word *name)
{
    skip_blank_lines(parser);
    if (!name || !parser_enter(parser))
        return;
    command->function = name->text;
    command->body = syntax_new(parser->syntax, sizeof *command->body);
    append_command(parser, command->body, parse_command(parser));
    syntax_leave(parser->syntax);
}

static void parse_function(struct bash_parser *parser, struct shell_command *command)
{
    parser_skip_blanks(parser);
    const struct shell_word *name = parse_word(parser);
    take_empty_parentheses(parser);
    parse_function_body(parser, command, name);
}

/* Returns false unless a compound command is next. */
static bool parse_compound(struct bash_parser *parser, struct shell_command *command)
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

/* Returns false at the command's end. */
static bool parse_argument(struct bash_parser *parser, struct shell_command *command)
{
    bool assigns = is_assignment(parser->at);
    struct shell_word *word = parse_word(parser);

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

/* The rules do not care whether, or how often, a command is reached. */
static bool take_leading_keyword(struct bash_parser *parser)
{
    static const char *const keywords[] = {"then", "else",    "elif", "do",
                                           "!",    "time -p", "time", "coproc"};

    for (size_t i = 0; i < LENGTH(keywords); i++) {
        if (take_keyword(parser, keywords[i]))
            return true;
    }
    return false;
}

static struct shell_command *parse_command(struct bash_parser *parser)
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

static struct pipeline *parse_pipeline(struct bash_parser *parser)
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

static bool take_branch_end(struct bash_parser *parser)
{
    return parser_take(parser, ";;&") || parser_take(parser, ";;") || parser_take(parser, ";&");
}

/* Reads up to and with the keyword `closer`, or up to the ")" of an open "(". */
static struct script *parse_script(struct bash_parser *parser, const char *closer)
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
    struct bash_parser parser = {.syntax = syntax, .at = text};
    struct script *script = parse_script(&parser, NULL);

    vec_clear(&parser.pending_documents);
    return script;
}
