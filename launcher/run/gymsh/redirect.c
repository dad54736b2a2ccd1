#include "lib/buf.h"
#include "run/gymsh/parser.h"

struct here_document {
    struct redirect *redirect; /* its target is the delimiter until the text is read */
    bool strips_tabs;
};

struct redirect_operator {
    const char *text;
    enum redirect_kind kind;
};

/* The longer ones first. */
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

static const struct redirect_operator *take_operator(struct parser *parser)
{
    struct parser ahead = {.at = skip_descriptor(parser->at)};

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

static bool copies_descriptor(const char *sign, const struct word *target)
{
    return sign[1] == '&' && target->text[strspn(target->text, "0123456789-")] == '\0';
}

static void await_document(struct parser *parser, struct redirect *redirect, bool strips_tabs)
{
    struct here_document *document = syntax_new(parser->syntax, sizeof *document);

    *document = (struct here_document){redirect, strips_tabs};
    vec_push(&parser->awaited, document);
}

bool parse_redirect(struct parser *parser, struct shell_command *command)
{
    const struct redirect_operator *sign = take_operator(parser);

    if (!sign)
        return false;
    parser_skip_blanks(parser);
    struct word *target = parse_word(parser);
    if (!target || copies_descriptor(sign->text, target))
        return true;
    struct redirect *redirect = syntax_new(parser->syntax, sizeof *redirect);
    *redirect = (struct redirect){sign->kind, target};
    syntax_push(parser->syntax, &command->redirects, redirect);
    if (sign->kind == REDIRECT_TEXT && sign->text[2] != '<')
        await_document(parser, redirect, sign->text[2] == '-');
    return true;
}

/* In a substitution, bash lets the ")" follow on the same line. */
static bool take_delimiter(struct parser *parser, const char *delimiter)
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

static char *take_document(struct parser *parser, const struct here_document *document)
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

void parse_here_documents(struct parser *parser)
{
    VEC_EACH (const struct here_document *, document, &parser->awaited) {
        struct word **target = &document->redirect->target;
        const char *text = take_document(parser, document);
        *target = (*target)->is_quoted ? syntax_word(parser->syntax, text)
                                       : parse_expanding(parser->syntax, text);
    }
    vec_clear(&parser->awaited);
}
