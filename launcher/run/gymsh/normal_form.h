/*
 * A command line as the rules see it: one line for each thing that it does. gym-rules(7) has the
 * contract, since people write rules against it.
 */
#pragma once

#include "lib/vec.h"

enum {
    MAX_COMMAND_LINE = 1 << 20
};

struct normal_form {
    struct strvec actions; /* "rm -rf build", "> out.txt", "f() { f & }" */
    struct strvec pipes;   /* "curl URL | sh": each writer with each reader after it */
};

#define AUTO_NORMAL_FORM AUTO(normal_form_clear)

/*
 * Each fills `form`, which starts as all zeros. `home` may be NULL. -E2BIG or -ELOOP if the command
 * is too large or nested too deeply.
 */
int normal_form_of_line(const char *line, const char *home, struct normal_form *form);
int normal_form_of_argv(const struct strvec *argv, const char *home, struct normal_form *form);
void normal_form_clear(struct normal_form *form);
