/* The keys of a definition, and the mistakes that would otherwise pass without a word. */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "lib/suggest.h"
#include "run/agent/definition.h"
#include "run/agent/provider.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define VARIABLE_CHARACTERS CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789_"
#define BLANKS_OF_GYM "project start_dir shell gymsh timeout_ms max_timeout_ms gym instructions"

static const struct section {
    const char *name;
    const char *keys;
    bool has_label;
} SECTIONS[] = {
    {"program", "name variable install_dir install versions tools login driver acp", false},
    {"options", "with_value continue conversation model prompt once outside", false},
    {"files", "dir moved show named config helpers conversations titles", false},
    {"shell", "found_by names cloud_names marker own command", false},
    {"key",
     "when provider from base_url custom_headers url header api request login access refresh id "
     "expires_ms lend files",
     true},
    {"run", "when arguments env variables hosts keep set default refuse", true},
};

static const char *const TEXT_KEYS[] = {
    "name",  "variable", "install_dir", "install", "login", "driver", "acp",     "dir",
    "moved", "marker",   "own",         "command", "lend",  "set",    "default", "refuse"};
static const char *const SOURCE_KEYS[] = {"from", "base_url", "custom_headers", "hosts"};
static const char *const MEMBER_KEYS[] = {"named", "titles", "keep"};
static const char *const FILLED_KEYS[] = {"arguments", "env", "keep", "set", "default"};

bool definition_key_has_words(const char *key)
{
    return !IS_ONE_OF(key, TEXT_KEYS);
}

static int check_word(const char *location, const char *kind, const char *word, const char *known)
{
    AUTO_OWNED struct strvec words = {0};
    struct suggestion suggestion = {.typed = word};

    split_quoted_words(known, &words);
    VEC_EACH (const char *, other, &words) {
        if (strcmp(word, other) == 0)
            return 0;
        suggestion_offer(&suggestion, other);
    }
    if (suggestion.best)
        return fail(-EINVAL, "%s: unknown %s '%s'; did you mean '%s'?", location, kind, word,
                    suggestion.best);
    return fail(-EINVAL, "%s: unknown %s '%s'; gym-agents(7) lists those that may stand here",
                location, kind, word);
}

static bool is_variable(const char *word, const char *ends)
{
    size_t length = *word == '$' ? strspn(word + 1, VARIABLE_CHARACTERS) : 0;

    return length > 0 && strchr(ends, word[1 + length]);
}

static int check_provider(const struct definition_line *line, const char *word)
{
    AUTO_BUF struct buf known = {0};

    if (json_object_get(providers_known(), word))
        return 0;
    JSON_EACH_KEY (id, providers_known())
        buf_printf(&known, "%s ", id);
    return check_word(line->location, "provider", word, known.data);
}

static int check_list_word(const struct definition_line *line, const char *word)
{
    const char *key = line->key;
    const char *condition = word + (*word == '!');

    if (strcmp(key, "when") == 0 && strspn(condition, "$-/~") == 0 && !strchr(word, ':'))
        return check_word(line->location, "condition", condition,
                          "once tui resume confined cloud bash write read lend");
    if (strcmp(key, "found_by") == 0)
        return check_word(line->location, "place", word, "PATH passwd");
    if (strcmp(key, "provider") == 0)
        return check_provider(line, word);
    if (IS_ONE_OF(key, SOURCE_KEYS) && !is_variable(word, "") && !strchr(word, ':'))
        return fail(
            -EINVAL,
            "%s: %s takes $VARIABLE, a URL such as https://example.org, or FILE:MEMBER, not '%s'",
            line->location, key, word);
    if (IS_ONE_OF(key, MEMBER_KEYS) && !strchr(word, ':'))
        return fail(-EINVAL, "%s: %s takes FILE:MEMBER, not '%s'", line->location, key, word);
    return 0;
}

/* A name with a capital is taken for a variable of the sandbox, which may well be unset. */
static int check_blanks(const struct definition_line *line)
{
    int r = 0;

    for (const char *at = line->value; r == 0 && (at = strstr(at, "${")); at++) {
        AUTO_FREE char *name = xstrndup(at + 2, strspn(at + 2, VARIABLE_CHARACTERS));
        if (!strpbrk(name, CAPITALS) && !ends_with(name, "_proxy"))
            r = check_word(line->location, "blank", name, BLANKS_OF_GYM);
    }
    return r;
}

static int check_regex(const struct definition_line *line)
{
    PCRE2_UCHAR cause[128];
    size_t offset;
    int error;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)line->value, PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);

    if (code) {
        pcre2_code_free(code);
        return 0;
    }
    pcre2_get_error_message(error, cause, sizeof cause);
    return fail(-EINVAL, "%s: %s is no regex: %s", line->location, line->key, cause);
}

static int check_value(const struct definition_line *line)
{
    const char *key = line->key;
    AUTO_OWNED struct strvec words = {0};

    if (!*line->value)
        return 0;
    if (strcmp(key, "dir") == 0 && !starts_with(line->value, "~/"))
        return fail(-EINVAL, "%s: dir must start with ~/", line->location);
    if (strcmp(key, "moved") == 0 && !is_variable(line->value, "/"))
        return fail(-EINVAL, "%s: moved takes $VARIABLE or $VARIABLE/PATH", line->location);
    if (strcmp(key, "own") == 0 || strcmp(key, "command") == 0)
        return check_regex(line);
    if (definition_key_has_words(key) && !split_quoted_words(line->value, &words))
        return fail(-EINVAL,
                    "%s: a quote is not closed; put a word that has a ' between double quotes",
                    line->location);
    VEC_EACH (const char *, word, &words) {
        int r = check_list_word(line, word);
        if (r < 0)
            return r;
    }
    return IS_ONE_OF(key, FILLED_KEYS) ? check_blanks(line) : 0;
}

int definition_line_check(const struct definition_line *line)
{
    AUTO_BUF struct buf names = {0};

    if (!*line->section)
        return fail(-EINVAL, "%s: '%s' comes before any [section]", line->location, line->key);
    for (const struct section *section = SECTIONS; section < SECTIONS + LENGTH(SECTIONS);
         section++) {
        buf_printf(&names, "%s ", section->name);
        if (strcmp(line->section, section->name) != 0)
            continue;
        if (*line->label && !section->has_label)
            return fail(-EINVAL, "%s: [%s] takes no name; leave out '%s'", line->location,
                        line->section, line->label);
        return check_word(line->location, "key", line->key, section->keys) ?: check_value(line);
    }
    return check_word(line->location, "section", line->section, names.data);
}
