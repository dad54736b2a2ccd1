/* What gym needs to know of the arguments that it hands to opencode. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>

struct opencode_args {
    bool interactive;   /* the terminal interface, else `opencode run`; set by the caller */
    bool serves_editor; /* `opencode acp` instead of either; likewise */
    char *prompt;       /* the message's words, joined; "" if there are none */
    bool continues;     /* -c or -s */
    bool resumes;       /* gym adds --continue */
    const char *conversation_id; /* -s ID, or NULL */
    const char *first_prompt;    /* --prompt TEXT, or NULL */
    const char *model;           /* -m PROVIDER/MODEL, or NULL */
    bool pure;                   /* --pure: no plugins */
};

/* Logs and refuses what would lead out of the sandbox. */
int opencode_read_arguments(const struct strvec *arguments, struct opencode_args *request);
void opencode_args_clear(struct opencode_args *request);
