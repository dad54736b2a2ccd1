#include "run/agent/config/secret_text.h"

#include "lib/alloc.h"
#include "lib/str.h"
#include "run/spec/parts.h"

#include <ctype.h>
#include <fnmatch.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define HEX "+([0-9a-f])"
#define VALUE_ENDS " \t\r\n\"'&;,"

enum {
    MIN_SECRET_LENGTH = 8, /* but for a password, a shorter value is a name or a choice */
    MIN_TOKEN_LENGTH = 20,
    MAX_LINE_LENGTH = 8192, /* a longer line is data, or generated code */
};

static bool matches_any(const char *text, const char *patterns)
{
    return fnmatch(patterns, text, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

static bool is_password_name(const char *name)
{
    return matches_any(name, "@(*password|*passwd|*passphrase|*[-_]pass|*[-_]pwd)");
}

bool is_secret_name(const char *name)
{
    if (matches_any(name, "*@(public|publishable|project|cache|sort|hot|primary)?([-_])key"))
        return false;
    return is_password_name(name) ||
           matches_any(name, "*@(key|token|secret|credential|credentials|authorization|cookie|"
                             "bearer|[-_]auth|[-_]pat|[-_]jwt|[-_]dsn)?(?([-_])+([0-9]))");
}

struct text_range find_reference(const char *text, char **name)
{
    for (const char *at = text; (at = strpbrk(at, "${")); at++) {
        size_t mark = starts_with(at, "{env:") ? strlen("{env:")
                      : *at == '$'             ? 1 + (at[1] == '{')
                                               : 0;
        size_t length = mark > 0 ? strspn(at + mark, NAME_CHARACTERS) : 0;
        const char *end = mark > 1 ? strchr(at, '}') : at + length;
        AUTO_FREE char *found = xstrndup(at + mark, length);
        /* A password may hold a "$", so a name without braces must look like a variable's. */
        if (length == 0 || !end ||
            (mark == 1 && (fnmatch("[A-Z_]*([A-Z0-9_])", found, FNM_EXTMATCH) != 0 ||
                           (at > text && isalnum((unsigned char)at[-1])))))
            continue;
        *name = TAKE_PTR(found);
        return (struct text_range){(size_t)(at - text), (size_t)(end + 1 - at)};
    }
    return (struct text_range){0};
}

/* A path, an address, a reference and what is masked already give nothing away. */
static bool stands_for_secret(const char *text)
{
    AUTO_FREE char *name = NULL;

    return matches_any(text, "@(/*/*|~/*|./*|../*|*://*|*{file:*|*" PLACEHOLDER_MARK "*)") ||
           find_reference(text, &name).length > 0;
}

static size_t scheme_length(const char *value)
{
    return matches_any(value, "@(Bearer|Basic|Token|ApiKey|Api-Key|Bot|Key) *")
               ? strcspn(value, " ") + 1
               : 0;
}

/* The value at `start`, which goes up to one of `ends`, if it is one that `name` makes a secret. */
static struct text_range named_value(const char *name, const char *text, size_t start,
                                     const char *ends)
{
    start += scheme_length(text + start);
    AUTO_FREE char *value = xstrndup(text + start, strcspn(text + start, ends));
    bool is_secret =
        is_password_name(name) || (is_secret_name(name) && strlen(value) >= MIN_SECRET_LENGTH &&
                                   (!strchr(value, ' ') || has_random_word(value)));

    return (struct text_range){start, is_secret && !stands_for_secret(value) ? strlen(value) : 0};
}

/* As in NAME=X, name = "X", --name X, Name: X and "name": "X". */
static struct text_range inner_named_value(const char *text)
{
    for (size_t at = 0, length; text[at]; at += length ?: 1) {
        length = strspn(text + at, NAME_CHARACTERS "-");
        AUTO_FREE char *name = xstrndup(text + at, length);
        size_t end = at + length + (text[at + length] == '"');
        end += starts_with(text + end, " = \"") || starts_with(text + end, " = '");
        bool is_header = text[end] == ':' && text[end + 1] && strchr(" \"", text[end + 1]);
        bool is_given = text[end] == '=' || (*name == '-' && text[end] == ' ') || is_header ||
                        (text[end] == ':' && matches_any(name, "@(authorization|x-*)"));
        if (length == 0 || !is_given)
            continue;
        bool is_joined = text[end] == '=' && text[end - 1] != ' ';
        size_t start = end + 1 + strspn(text + end + 1, is_joined ? "\"'" : " \"'");
        struct text_range span = named_value(name, text, start, VALUE_ENDS);
        if (span.length > 0)
            return span;
    }
    return (struct text_range){0};
}

static struct text_range url_password(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://"));) {
        at += strlen("://");
        const char *end = memrchr(at, '@', strcspn(at, "/ "));
        const char *colon = end ? memchr(at, ':', (size_t)(end - at)) : NULL;
        const char *start = colon ? colon + 1 : at;
        AUTO_FREE char *login = xstrndup(start, end ? (size_t)(end - start) : 0);
        if (*login && (colon || has_random_word(login)) && !stands_for_secret(login))
            return (struct text_range){(size_t)(start - text), strlen(login)};
    }
    return (struct text_range){0};
}

static struct text_range known_format(const char *text, struct regexes *known)
{
    AUTO_FREE char *plain = xstrdup(text);
    AUTO_BUF struct buf blanked = {0};
    struct text_range span = {0};

    /* A placeholder starts as its key does, and so may have that format. */
    for (char *at = plain; (at = strstr(at, PLACEHOLDER_MARK));)
        memset(at, '*', strspn(at, NAME_CHARACTERS "-"));
    buf_add_string(&blanked, plain);
    if (!regexes_blank(known, &blanked))
        return span;
    while (plain[span.start] && blanked.data[span.start] == plain[span.start])
        span.start++;
    span.length = strspn(blanked.data + span.start, " \r\n");
    while (span.length > 0 && isspace((unsigned char)plain[span.start + span.length - 1]))
        span.length--;
    return span;
}

static bool is_id_name(const char *name)
{
    return matches_any(name, "*@(id|sha|hash|commit|rev|ref|version|model|account|organization)");
}

/* A package's version or digest follows an "@" or a ":", and so is no token. */
static struct text_range random_part(const char *word)
{
    bool is_url = matches_any(word, "http?(s)://*");
    size_t at = is_url ? (size_t)(strstr(word, "://") - word) + strlen("://") : 0;

    for (at += is_url ? strcspn(word + at, "/?") : 0; word[at]; at++) {
        size_t length = strcspn(word + at, is_url ? "/?&=:" : "");
        AUTO_FREE char *part = xstrndup(word + at, length);
        if (!part[strspn(part, NAME_CHARACTERS "-.=+/")] && *part != '-' && has_random_word(part) &&
            !stands_for_secret(part))
            return (struct text_range){at, length};
        if (!word[at += length])
            break;
    }
    return (struct text_range){0};
}

/* The text may be a command line, or a list of headers. NAME= or the word before names a word. */
static struct text_range random_token(const char *text)
{
    AUTO_FREE char *words = xstrdup(text);
    const char *name = "";

    for (char *rest = words, *word; (word = strsep(&rest, " \t\r\n\"',;")); name = word) {
        char *equals = word + strspn(word, NAME_CHARACTERS "-");
        if (*equals == '=' && equals[strspn(equals, "=")]) {
            *equals = '\0';
            name = word;
            word = equals + 1;
        }
        /* curl takes a login as USER:PASSWORD. */
        if (matches_any(name, "@(-u|--user)") && strchr(word, ':'))
            word = strchr(word, ':') + 1;
        struct text_range span = random_part(word);
        if (span.length > 0 && !is_id_name(name))
            return (struct text_range){(size_t)(word - words) + span.start, span.length};
    }
    return (struct text_range){0};
}

struct text_range find_secret(const char *name, const char *value, bool may_be_token,
                              struct regexes *known)
{
    struct text_range span = named_value(name, value, 0, "");

    if (span.length == 0)
        span = url_password(value);
    if (span.length == 0)
        span = inner_named_value(value);
    if (span.length == 0)
        span = known_format(value, known);
    if (span.length == 0 && may_be_token && !is_id_name(name))
        span = random_token(value);
    return span;
}

/* A quick test that spares nearly every line of a script the search. */
static bool has_long_word(const char *line, size_t length)
{
    size_t run = 0;
    bool has_digit = false;

    for (size_t i = 0; i < length && !(has_digit && run >= MIN_TOKEN_LENGTH); i++) {
        unsigned char c = (unsigned char)line[i];
        run = isalnum(c) || c == '_' || c == '-' ? run + 1 : 0;
        has_digit = run > 0 && (has_digit || isdigit(c));
    }
    return has_digit && run >= MIN_TOKEN_LENGTH;
}

/* In code, what follows "token=" is mostly a name or a call. */
static struct text_range secret_in_line(const char *line, struct regexes *known)
{
    struct text_range span = known_format(line, known);

    for (size_t at = 0; span.length == 0;) {
        span = find_secret("", line + at, false, known);
        if (span.length == 0)
            break;
        span.start += at;
        at = span.start + span.length;
        AUTO_FREE char *value = xstrndup(line + span.start, span.length);
        bool is_uuid = matches_any(value, HEX "-" HEX "-" HEX "-" HEX "-" HEX);
        if (strpbrk(value, "([") || !(is_uuid || has_random_word(value)))
            span.length = 0;
    }
    return span;
}

struct text_range find_secret_in_prose(const char *text, struct regexes *known)
{
    for (size_t at = 0, length; text[at]; at += length ?: 1) {
        length = strcspn(text + at, "\n");
        if (length > MAX_LINE_LENGTH || !has_long_word(text + at, length))
            continue;
        AUTO_FREE char *line = xstrndup(text + at, length);
        struct text_range span = secret_in_line(line, known);
        if (span.length > 0)
            return (struct text_range){at + span.start, span.length};
    }
    return (struct text_range){0};
}
