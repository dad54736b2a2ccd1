/*
 * The parts of syntax_parse(), which call each other because words hold commands:
 * parser.c reads commands, redirects and here-documents, and word.c reads words.
 */
#pragma once

#include "lib/str.h"
#include "lib/vec.h"
#include "run/gymsh/syntax.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

DEFINE_VEC(here_document_vec, struct here_document);

struct bash_parser {
    struct syntax *syntax;
    const char *at;
    unsigned open_parentheses;
    struct here_document_vec pending_documents; /* they start after the next newline */
};

static inline bool parser_sees(const struct bash_parser *parser, const char *text)
{
    return starts_with(parser->at, text);
}

static inline bool parser_take(struct bash_parser *parser, const char *text)
{
    bool seen = parser_sees(parser, text);

    if (seen)
        parser->at += strlen(text);
    return seen;
}

/* syntax_enter(), which on failure also ends the text. */
bool parser_enter(struct bash_parser *parser);
/* Passes blanks, a comment and escaped newlines. */
void parser_skip_blanks(struct bash_parser *parser);
/* What follows "$(", up to and with its ")". */
struct script *parse_substitution(struct bash_parser *parser);

/* NULL at an operator or at the end. */
struct shell_word *parse_word(struct bash_parser *parser);
/* NULL unless "((...))" is next, as opposed to a subshell in a subshell. */
struct shell_word *parse_arithmetic(struct bash_parser *parser);
/* Text in which only backslashes, $ and backticks have a meaning. */
struct shell_word *parse_expanding(struct syntax *syntax, const char *text);
