/* The settings in force, from conf/gym.ini up to the flags. */
#pragma once

#include "config/limits.h"
#include "lib/buf.h"
#include "lib/options.h"

#include <stdbool.h>

#define PROJECT_SETTINGS_FILE ".gym.ini"
/* Begins the origin of a flag that a session remembers. */
#define REMEMBERED_ORIGIN "remembered "

DEFINE_VEC(setting_input_vec, struct setting_input);

/* What the command line said. All zeros is "nothing". */
struct settings_flags {
    const char *config; /* --config FILE */
    struct limits limits;
    bool has_timeout;
    uint64_t timeout_ms;
    struct setting_input_vec others;      /* private to settings_flags.c */
    const struct settings_flags *earlier; /* those that the session remembers, or NULL */
};

/* One line of a file, or one flag, that was taken. */
struct setting {
    const char *section;
    const char *key;
    char *value;
    char *origin;  /* "FILE:LINE", a flag, or the name of a variable */
    char *comment; /* the nearest comment line above, up to a blank line, without "#"; or NULL */
    bool built_in;
};

DEFINE_VEC(setting_vec, struct setting);

enum mode {
    MODE_PROCESS,
    MODE_DIRECTORY,
    MODE_DOCKER,
    MODE_NONE,
    MODE_E2B,
    MODE_DAYTONA,
    MODE_SPRITES,
    MODE_AUTO, /* see auto_mode.h */
};

enum network_mode {
    NETWORK_LISTED, /* the model's provider and `allow_hosts` */
    NETWORK_OPEN,   /* --network */
    NETWORK_CLOSED, /* --no-network */
};

struct bind {
    const char *spec; /* SRC[:DEST] */
    bool writable;
    bool only_dir; /* as in opencode-bwrap.conf */
    const char *origin;
};

DEFINE_VEC(bind_vec, struct bind);

/* A list holds strings, oldest first, unless it says otherwise. A limit of 0 means none. */
struct settings {
    const char *project; /* as given to settings_load() */

    bool sandbox_enabled; /* if it is off, `mode` is MODE_NONE */
    enum mode mode;
    bool persist;
    const char *image;
    const char *agent;
    bool lend_logins;
    struct bind_vec binds;   /* struct bind */
    struct setting_vec path; /* struct setting: directories for the end of the sandbox's PATH */
    struct setting_vec env;  /* struct setting: NAME or NAME=VALUE */

    struct strvec toolchains; /* lines, as conf/gym.ini explains them */
    struct strvec toolchain_caches;
    struct strvec toolchain_variables;
    struct strvec toolchain_secrets;

    bool bash_enabled;
    uint64_t bash_timeout_ms; /* never above bash_max_timeout_ms */
    uint64_t bash_max_timeout_ms;
    struct setting_vec block; /* struct setting: regexes that PCRE2 compiles */
    struct setting_vec allow; /* as `block` */

    bool write_enabled;
    struct strvec large; /* patterns free of the limit on a file's size */

    bool read_enabled;
    bool allow_outside_sandbox;
    bool hide_ignored;
    struct strvec hide;     /* patterns of secrets */
    struct strvec hide_key; /* patterns of files that are secrets only if they hold a private key */
    struct strvec hide_content; /* regexes of credentials */
    struct strvec show;         /* patterns that win over all hiding */

    struct limits limits;
    uint64_t timeout_ms; /* for a whole run */
    uint64_t max_memory;
    uint64_t max_processes;
    uint64_t tmp_size; /* in bytes */

    enum network_mode network;
    struct setting_vec allow_hosts; /* struct setting: as typed, for the network's code to check */
    struct setting_vec secrets;     /* struct setting: NAME=HOST */

    struct strvec sensitive; /* patterns that a merge holds back */

    struct setting_vec entries; /* oldest first; owns the text of all the above */
};

#define AUTO_SETTINGS AUTO(settings_clear)

/*
 * For the row of an option that stands for a setting, or is --config. `member` is a struct
 * settings_flags. A bad value is logged at once or by settings_load().
 */
#define SETTING_FIELD(type, member) OPTION_CALLBACK(type, member, settings_flags_set)
option_setter settings_flags_set;
void settings_flags_clear(struct settings_flags *flags);

/*
 * Fills `settings`, which starts as all zeros. Later wins: the built-in conf/gym.ini,
 * /etc/gym/gym.ini, opencode-bwrap.conf, the user's file, the project's .gym.ini, --config,
 * variables, remembered flags, flags. `project` may be NULL. Logs its failures, and what it skips
 * in the project's file.
 */
int settings_load(const char *project, const struct settings_flags *flags,
                  struct settings *settings);
/* Reads the project's file, and checks it as if it were the user's own. Logs its failures. */
int settings_read_to_trust(const char *project, struct buf *text);
/* Appends the path of each file that holds the user's or the machine's settings, or would. */
void settings_own_files(struct strvec *paths);
/* The last setting of this key that was taken, or NULL. */
const struct setting *settings_latest(const struct settings *settings, const char *section,
                                      const char *key);
const char *mode_name(enum mode mode);
void settings_clear(struct settings *settings);
