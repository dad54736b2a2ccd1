/* What a file or variable of the user's says about package mirrors, without its passwords. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

struct mirror_setting {
    char *origin;         /* the file, or the variable's name */
    struct strvec places; /* where a file goes, for preset_path(); empty for a variable */
    char *text;           /* the file, or NAME=VALUE; NULL if a URL may still hold a secret */
    struct strvec urls;
    const char *replacement; /* the one of `urls` that takes the public hosts' place, or NULL */
};

DEFINE_VEC(mirror_setting_vec, struct mirror_setting);

/* Appends each match of `regex` in a file's `text` as a line, with ${NAME} spelled out. */
void mirror_keep_parts(const char *regex, struct buf *text, struct buf *kept);
/* The text without its URLs' logins and queries, which may be signatures. The caller frees it. */
char *urls_without_credentials(const char *text);
/* Whether a word of the text looks like a token, which some registries take in their URL's path. */
bool has_random_word(const char *text);
/* `replaces` is a regex. The first URL from its last match on is the replacement. */
struct mirror_setting *mirror_setting_new(const char *origin, const char *text,
                                          const char *replaces);
void mirror_setting_clear(struct mirror_setting *setting);
