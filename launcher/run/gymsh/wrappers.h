/* What is known of the programs that run other commands: shells, env, xargs, find and the like. */
#pragma once

#include "run/gymsh/syntax.h"

/* The words of one simple command, or a run of them. */
struct words {
    struct word **items;
    size_t count;
};

enum errand_kind {
    ERRAND_NONE,
    ERRAND_COMMAND,     /* runs `words`: env, nohup */
    ERRAND_ON_INPUT,    /* runs `words` with its input as more arguments: xargs */
    ERRAND_SCRIPT,      /* reads `words`, joined, as a command line: sh -c, eval */
    ERRAND_SCRIPT_FILE, /* reads commands from the file `words`: sh FILE, source */
    ERRAND_READ_INPUT,  /* reads commands from its input: sh */
};

struct errand {
    enum errand_kind kind;
    struct words words;
};

/* The program's name, without its folder. `command` has at least one word. */
const char *program_of(struct words command);
/* What `command` is asked to run. */
struct errand errand_of(struct words command);
/* The next command that the arguments of find ask for, which it takes off `*rest`; or no words. */
struct words next_find_action(struct words *rest);
