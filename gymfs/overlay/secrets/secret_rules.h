/* What the settings call a secret. Paths start at the project's top, unless they are a tool's. */
#pragma once

#include "lib/pattern.h"
#include "lib/regexes.h"

enum {
    MAX_SEARCHED_SIZE = 64 << 10 /* a larger file is not searched for credentials */
};

struct secret_rules {
    struct patterns hide;
    struct patterns hide_key;
    struct patterns show;
    struct regexes credentials;
    /* The module fills these in when it first needs them. */
    struct strvec login_lines;
    struct regexes logins;
};

#define AUTO_SECRET_RULES AUTO(secret_rules_clear)

void secret_rules_clear(struct secret_rules *rules);

/* For a file that `hide_key` names. An empty one counts, as it may be about to get its key. */
bool may_hold_key(const struct buf *text);
bool holds_credential(struct secret_rules *rules, const struct buf *text);
/* Whether is_secret_file() may need the text of this path. */
bool secrecy_needs_contents(const struct secret_rules *rules, const char *path);
/* Applies all rules to a file that git does not track. `text` may be cut at MAX_SEARCHED_SIZE. */
bool is_secret_file(struct secret_rules *rules, const char *path, const struct buf *text);

/*
 * Applies the rules to a file of the host that lies outside the project. A pattern that names a
 * directory is meant for the project, and so counts only where it names the file itself. In a file
 * that `is_users_own`, as a script or a settings file is, a password of any form counts too.
 */
bool is_secret_tool_file(struct secret_rules *rules, const char *path, int dir_fd, const char *name,
                         bool is_users_own);
/* Whether directories of this name hold logins, or a history that may, as npm's _logs does. */
bool is_login_dir(const char *name);
