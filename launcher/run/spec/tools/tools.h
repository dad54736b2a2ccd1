/*
 * Finds the user's tools and what they need, and adds them to a spec. spec_add_tools() in tools.c
 * has the steps in order.
 *
 * Whatever is chosen here is shown unasked. So no path is followed through a place that a sandbox
 * may have written, and nothing is shown that holds more than tools.
 */
#pragma once

#include "config/settings.h"
#include "overlay/secrets/secret_rules.h"
#include "run/spec/spec.h"

#include <sys/stat.h>

struct tool_search {
    struct sandbox_spec *spec;
    const struct settings *settings;
    struct secret_rules rules;
    char *state_dir;
    struct strvec untrusted; /* the project, and the sources of writable binds */
    struct strvec shared_dirs;
    struct strvec leads; /* the paths that bring in a toolchain, as spelled and as they are */
    struct strvec seen;  /* the programs and prefixes that were dealt with */
};

#define AUTO_TOOL_SEARCH AUTO(tool_search_clear)

/* tools.c */

struct tool_search tool_search_for(struct sandbox_spec *spec, const struct settings *settings);
void tool_search_clear(struct tool_search *search);

/* host_paths.c: what may be shown. */

/* The real path of the absolute `path`, and its status. NULL if it passes an untrusted place. */
char *resolve_trusted(const struct tool_search *search, const char *path, struct stat *st);
/* Appends the directories that many programs keep their files in. */
void list_shared_dirs(const char *home, struct strvec *dirs);
/* Whether this directory is one of those or holds one, as HOME does. */
bool is_too_broad(const struct tool_search *search, const char *real);
/* Whether the path is a well-known login, or lies in one, or in gym's state. */
bool is_login(const struct tool_search *search, const char *path);
/* Whether the regular file is a secret by the rules of the view. */
bool is_secret(struct tool_search *search, const char *real);
/* resolve_trusted(), but NULL for what is too broad, a login, or left to a bind of the user's. */
char *resolve_shown(const struct tool_search *search, const char *path, struct stat *st);
/* Shows a directory or a file read-only, less its secrets. Returns whether it shows now. */
bool show_read_only(struct tool_search *search, const char *path);
/* Shows a directory as a cache. One that is missing starts empty, if that is what `is_needed`. */
void show_cache(struct tool_search *search, const char *path, bool is_needed);
/* Makes each shown file that a `secret` glob finds in the directory read as empty. */
void blank_secrets(struct tool_search *search, const char *real);

static inline bool is_program(const struct stat *st)
{
    return S_ISREG(st->st_mode) && st->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

/* toolchains.c: the `folders` and `cache` lines of the settings. */

/* Lets this absolute path, if it is trusted, bring in the toolchain that it leads into. */
void add_lead(struct tool_search *search, const char *path);
void show_toolchains(struct tool_search *search);
void show_caches(struct tool_search *search);

/* programs.c: the general rule. */

/*
 * Appends the paths that the programs in `dir` lead to by symlinks and #! lines, and those lead to
 * in turn.
 */
void follow_programs(struct tool_search *search, const char *dir, struct strvec *needed);
/* Appends the program itself, and what it leads to. */
void follow_program(struct tool_search *search, const char *path, struct strvec *needed);
/* Shows a path that one of those has found, with the installation that it belongs to. */
void show_program(struct tool_search *search, const char *path);
/* Shows a directory, with the installation that it belongs to. */
void show_installed_dir(struct tool_search *search, const char *dir);
/* Shows the parts of an installation's prefix that programs need. */
void show_prefix(struct tool_search *search, const char *prefix);

/* The directory of the Python that made the virtual environment in `prefix`, or NULL. */
char *base_dir_of_venv(const char *prefix);

/* project_venvs.c: appends the Python that each virtual environment in the project was made by. */
void follow_project_venvs(struct tool_search *search, struct strvec *needed);

/* variables.c: passes on the `variables` of the settings, and appends the paths in them. */
void pass_variables(struct tool_search *search, struct strvec *dirs, struct strvec *needed);
/* Passes on the variables that match, without their credentials. */
void pass_variable(struct tool_search *search, const char *pattern);

/* settings_files.c */

/*
 * Shows a copy of a tool's settings, less what may be a credential, and the caches that it names.
 */
void show_settings_file(struct tool_search *search, const char *path);
/* Whether a line of settings looks as if it could hold a credential. */
bool may_hold_credential(const char *line);

/* pnpm.c: keeps pnpm to the store that it uses on the host. */
void pin_pnpm_store(struct tool_search *search);
/* snaps.c: returns false unless `dir` is the directory of the snaps' programs. */
bool show_snaps(struct tool_search *search, const char *dir);
/* terminal.c: the user's terminal, shell and editor. */
void add_terminfo(struct tool_search *search);
void add_shell_and_editor(struct tool_search *search);
