/*
 * The parts that a run's spec is made of, in the order in which they are added. Those that return
 * an error log it.
 */
#pragma once

#include "config/settings.h"
#include "run/spec/spec.h"

/* system.c: the machine's programs and libraries, the settings that they need, /dev and /tmp. */
void spec_add_system(struct sandbox_spec *spec);
/* Only the least of the system: programs, libraries and the time zone. */
void spec_add_programs(struct sandbox_spec *spec);

/* home.c: spec->home, its mount and variables, and the user's account. */
void spec_add_home(struct sandbox_spec *spec);
/* environment.c: the variables that every command gets. */
void spec_add_environment(struct sandbox_spec *spec);

#define GIT_CONFIG_PATH "/etc/gitconfig"
#define GIT_IGNORE_PATH "/etc/gitignore"

/*
 * git_config.c: the name and e-mail address that the user commits under, their global ignore
 * patterns, and the settings that decide what git stores. The sandbox's git gets no credential, and
 * no command but Git LFS's.
 */
void spec_add_git_config(struct sandbox_spec *spec);
/* For a backend whose command finds GIT_IGNORE_PATH at another `path`. */
void spec_move_git_ignore(struct sandbox_spec *spec, const char *path);

/*
 * certificates.c: SSL_CERT_FILE and its relatives, as a company's proxy needs them. What the spec
 * does not show already comes in as a read-only copy. A file that holds a private key stays out,
 * with a warning.
 */
void spec_add_certificates(struct sandbox_spec *spec);
/* Makes the sandbox's programs trust this authority too, which is given as PEM. Call it last. */
void spec_add_authority(struct sandbox_spec *spec, const char *certificate);

/* secret_variables.c: a credential for each `secret`, and its placeholder in its variable. */
int spec_add_secret_variables(struct sandbox_spec *spec, const struct settings *settings);
/* npm_tokens.c: needs the presets. A file in one of the `untrusted` directories is not read. */
void spec_add_npm_tokens(struct sandbox_spec *spec, const struct strvec *untrusted);

/*
 * host_root.c: the rest of the machine, read-only, for allow_outside_sandbox. HOME and the
 * temporary directories take writes, which the host never sees. /dev, /proc and /run stay the
 * sandbox's own, and the best-known logins in HOME stay out.
 */
void spec_add_host_root(struct sandbox_spec *spec);
/* Whether `path` is one of those logins, or lies in one. */
bool is_known_login(const struct sandbox_spec *spec, const char *path);

/*
 * tools/: what PATH, the languages' variables and the `command` lead to, the caches, the terminal's
 * description, and a shell and an editor. None comes with a credential. `command` may be NULL.
 */
void spec_add_tools(struct sandbox_spec *spec, const struct settings *settings,
                    const char *command);

/* system.c: the view, on top of all that was added before, and the symlink /workspace. */
void spec_add_view(struct sandbox_spec *spec);

/* environment.c: each `env` of the settings, and each `path`, which is shown and added to PATH. */
int spec_add_user_env(struct sandbox_spec *spec, const struct settings *settings);

/*
 * binds.c: --bind-ro and --bind-rw. It then hides the real project, gym's state and the session in
 * all that the spec shows so far.
 */
int spec_add_binds(struct sandbox_spec *spec, const struct bind_vec *binds);
/* The real path of the source of SRC[:DEST], for the caller to free; NULL if it is missing. */
char *bind_real_source(const char *text);
/* Whether the sandbox's absolute `path` lies in one of the binds. */
bool binds_provide(const struct bind_vec *binds, const char *path);
/* Appends the real path of each writable bind's source. */
void binds_list_writable(const struct bind_vec *binds, struct strvec *sources);

/*
 * home_view.c: gives tools a directory at `path` that is kept, and whose files are no work. Does
 * nothing where the spec has something else, or above HOME or the project.
 */
void spec_add_empty_graft(struct sandbox_spec *spec, const char *path);
/* Settles what HOME's view serves, once the binds have taken their places. */
void spec_settle_home_view(struct sandbox_spec *spec);

/* The backend adds the rest, as far as it needs them. */

struct gitdir_lookup {
    const char *refusal; /* why gym does not follow the project's .git file, or NULL */
    bool git_follows;    /* git would follow the file in spite of the refusal */
};

/*
 * external_gitdir.c: the git directory of a linked work tree or a submodule lies outside the
 * project, and gets a view of its own. spec_find_gitdir() sets spec->git_dir and spec->common_dir.
 */
struct gitdir_lookup spec_find_gitdir(struct sandbox_spec *spec);
/* Adds the git directory's view, and hides the real one; or warns of the refusal. */
int spec_add_gitdir(struct sandbox_spec *spec, struct gitdir_lookup lookup);
/* Warns of each alternate of the repository that the spec does not show. */
void spec_check_alternates(const struct sandbox_spec *spec);

/* home.c: the mount that keeps the project's parent, where `git worktree add ../NAME` writes. */
void spec_add_kept_parent(struct sandbox_spec *spec);
/*
 * The project's parent, for the caller to free. NULL if that needs no keeping of its own, because
 * it is part of HOME, is a temporary directory itself, or cannot be written.
 */
char *spec_kept_parent(const struct sandbox_spec *spec);

/* mirrors.c: the user's settings that name package mirrors, from spec->net.presets. */
void spec_add_mirrors(struct sandbox_spec *spec);
/* proxy_clients.c: what leads programs to the proxy, unless the network is the host's. */
void spec_add_proxy(struct sandbox_spec *spec);
