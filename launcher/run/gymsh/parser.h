/*
 * The parts of syntax_parse(), which call each other because words hold commands:
 * parser.c reads commands, word.c reads words, and redirect.c redirects and here-documents.
 */
#pragma once

#include "lib/str.h"
#include "lib/vec.h"
#include "run/gymsh/syntax.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

DEFINE_VEC(here_document_vec, struct here_document);

struct parser {
    struct syntax *syntax;
    const char *at;
    unsigned open_parentheses;
    struct here_document_vec awaited; /* the here-documents that start after the next newline */
};

static inline bool parser_sees(const struct parser *parser, const char *text)
{
    return starts_with(parser->at, text);
}

static inline bool parser_take(struct parser *parser, const char *text)
{
    bool seen = parser_sees(parser, text);

    if (seen)
        parser->at += strlen(text);
    return seen;
}

/* syntax_enter(), which on failure also ends the text. */
bool parser_enter(struct parser *parser);
/* Passes blanks, a comment and escaped newlines. */
void parser_skip_blanks(struct parser *parser);
/* What follows "$(", up to and with its ")". */
struct script *parse_substitution(struct parser *parser);

/* NULL at an operator or at the end. */
struct word *parse_word(struct parser *parser);
/* NULL unless "((...))" is next, as opposed to a subshell in a subshell. */
struct word *parse_arithmetic(struct parser *parser);
/* Text in which only backslashes, $ and backticks have a meaning. */
struct word *parse_expanding(struct syntax *syntax, const char *text);

/* False unless a redirect is next. */
bool parse_redirect(struct parser *parser, struct shell_command *command);
/* Reads the awaited here-documents, from the start of a line. */
void parse_here_documents(struct parser *parser);
