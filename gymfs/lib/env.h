/* What the variables say of the user's directories and programs. The caller frees what is not
 * const. */
#pragma once

#include "lib/vec.h"

enum user_dir {
    USER_HOME,
    USER_CONFIG,
    USER_CACHE,
    USER_DATA,
    USER_STATE,
};

/* Like getenv(), but NULL for an empty value too. */
const char *env_get(const char *name);
/* The value of `name` among NAME=VALUE entries, or NULL. */
const char *env_find(const struct strvec *entries, const char *name);

/* The directory's variable, and where the XDG specification puts it in HOME without that. */
const char *user_dir_variable(enum user_dir which);
const char *user_dir_default(enum user_dir which);
/* `name` in that directory, as it is spelled; "" gives the directory. NULL without a home. */
char *user_path(enum user_dir which, const char *name);
/* The home directory without symlinks; NULL if the user has none. */
char *user_home(void);
/* `path` with a leading ~ or $HOME spelled out. */
char *user_expand(const char *path);

/* Appends a copy of each entry of a list such as PATH, which may be NULL, less the empty ones. */
void search_path_split(const char *list, struct strvec *entries);
/* The program that execvp() would run, as PATH spells it; or NULL. */
char *program_find(const char *name);
/* Finds the real path of the program that is running. Logs its failures. */
int program_own(char **path);
/* Finds the real path of another of the programs that are installed together. Logs its failures. */
int program_beside(const char *name, char **path);
