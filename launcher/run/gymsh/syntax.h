/*
 * A command line, split as bash would split it. Nothing is run, and nothing but $HOME is expanded.
 *
 * No text is an error. A quote or a bracket that is left open ends with the text, and a stray
 * operator is passed over, so every command that bash would reach before it gave up is still seen.
 */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>

enum {
    /* Of groups, substitutions, wrappers and `sh -c` together. It bounds every recursion here. */
    MAX_NESTING = 64
};

DEFINE_VEC(pipeline_vec, struct pipeline);
DEFINE_VEC(redirect_vec, struct redirect);
DEFINE_VEC(script_vec, struct script);
DEFINE_VEC(shell_command_vec, struct shell_command);
DEFINE_VEC(word_vec, struct shell_word);

struct script {
    struct pipeline_vec pipelines;
    bool is_written_to; /* >(...) */
};

struct pipeline {
    struct shell_command_vec commands;
    bool in_background;
};

struct shell_word {
    const char *text;        /* without quotes; a substitution is "$()", or "${PWD}" for pwd */
    bool is_quoted;          /* in any part */
    bool is_literal;         /* quotes took the meaning from a *, ?, [, ~ or $ */
    bool starts_substituted; /* its first part is the first of `substitutions` */
    struct script_vec substitutions; /* struct script */
    struct strvec sources; /* for the normal form to fill: the commands that wrote that part */
};

enum redirect_kind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_TEXT, /* a here-document or here-string, which `target` holds */
};

struct redirect {
    enum redirect_kind kind;
    struct shell_word *target;
};

/* A simple command has `words`. A group, loop, conditional or function has a `body`. */
struct shell_command {
    struct word_vec words;
    struct word_vec data; /* words that are no arguments: assignments, patterns, a loop's list */
    struct redirect_vec redirects;
    struct script *body;
    const char *function; /* the name, if this defines one */
};

DEFINE_VEC(block_vec, void);

DEFINE_VEC(list_vec, struct raw_vec);

/* Owns all that is parsed with it. It starts as all zeros but for `home`. */
struct syntax {
    const char *home; /* what $HOME stands for */
    unsigned depth;
    bool is_too_deep; /* parts were left out */
    struct block_vec blocks;
    struct list_vec lists;
};

#define AUTO_SYNTAX AUTO(syntax_clear)

struct script *syntax_parse(struct syntax *syntax, const char *text);
/* A word that needs no parsing. It points to `text`. */
struct shell_word *syntax_word(struct syntax *syntax, const char *text);

/* Goes one level deeper, unless that is too deep. syntax_leave() follows a success. */
bool syntax_enter(struct syntax *syntax);
void syntax_leave(struct syntax *syntax);

/* Takes over an allocation, and returns it. */
void *syntax_keep(struct syntax *syntax, void *block);
/* Zeroed memory that `syntax` owns. */
void *syntax_new(struct syntax *syntax, size_t size);
/* vec_push() for a list inside such memory. */
#define syntax_push(syntax, list, item)                                                            \
    syntax_push_raw(syntax, &(list)->raw, VEC_CHECKED_ITEM(list, item))
void syntax_push_raw(struct syntax *syntax, struct raw_vec *list, void *item);
void syntax_clear(struct syntax *syntax);

/* The byte that an escape of $'...' or printf stands for. Moves `*text` past it. */
char escape_decode(const char **text);
