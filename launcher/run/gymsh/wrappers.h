/* What is known of the programs that run other commands: shells, env, xargs, find and the like. */
#pragma once

#include "run/gymsh/syntax.h"

/* The words of one simple command, or a run of them. */
struct words {
    struct shell_word **items;
    size_t count;
};

enum wrapped_kind {
    WRAPPED_NONE,
    WRAPPED_COMMAND,     /* runs `words`: env, nohup */
    WRAPPED_ON_INPUT,    /* runs `words` with its input as more arguments: xargs */
    WRAPPED_SCRIPT,      /* reads `words`, joined, as a command line: sh -c, eval */
    WRAPPED_SCRIPT_FILE, /* reads commands from the file `words`: sh FILE, source */
    WRAPPED_READ_INPUT,  /* reads commands from its input: sh */
};

struct wrapped_cmd {
    enum wrapped_kind kind;
    struct words words;
};

/* The program's name, without its directory. `command` has at least one word. */
const char *program_of(struct words command);
/* What `command` is asked to run. */
struct wrapped_cmd wrapped_cmd_of(struct words command);
/* The next command that the arguments of find ask for, which it takes off `*rest`; or no words. */
struct words next_find_action(struct words *rest);
