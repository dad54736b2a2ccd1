/* What a session's settings call a secret. Paths start at the project's top. */
#pragma once

#include "lib/pattern.h"
#include "lib/regexes.h"
#include "session/session.h"

enum {
    MAX_SEARCHED_SIZE = 64 << 10 /* a larger file is not searched for credentials */
};

struct secret_rules {
    struct patterns hide;
    struct patterns hide_key;
    struct patterns show;
    struct regexes shapes; /* of credentials */
};

/* The session must outlive the rules. */
void secret_rules_start(struct secret_rules *rules, const struct session *session);
void secret_rules_clear(struct secret_rules *rules);

/* For a file that `hide_key` names. One that is empty may be about to get its key. */
bool may_hold_key(const struct buf *text);
bool holds_credential(struct secret_rules *rules, const struct buf *text);
/* Whether is_secret_file() may look at the text. */
bool is_judged_by_contents(const struct secret_rules *rules, const char *path);
/* All the rules, for a file that git does not track. `text` may be cut after MAX_SEARCHED_SIZE. */
bool is_secret_file(struct secret_rules *rules, const char *path, const struct buf *text);
