#include "run/agent/config/secret_text.h"

#include "lib/alloc.h"
#include "lib/str.h"
#include "run/spec/parts.h"

#include <ctype.h>
#include <fnmatch.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define VALUE_ENDS " \t\r\n\"'&;,"

enum {
    MIN_SECRET_LENGTH = 8 /* but for a password, a shorter value is a name or a choice */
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

/* As in NAME=X, --name X, Name: X and "name": "X". */
static struct text_range inner_named_value(const char *text)
{
    for (size_t at = 0, length; text[at]; at += length ?: 1) {
        length = strspn(text + at, NAME_CHARACTERS "-");
        AUTO_FREE char *name = xstrndup(text + at, length);
        size_t end = at + length + (text[at + length] == '"');
        bool is_header = text[end] == ':' && text[end + 1] && strchr(" \"", text[end + 1]);
        bool is_given = text[end] == '=' || (*name == '-' && text[end] == ' ') || is_header ||
                        (text[end] == ':' && matches_any(name, "@(authorization|x-*)"));
        if (length == 0 || !is_given)
            continue;
        size_t start = end + 1 + strspn(text + end + 1, text[end] == '=' ? "\"'" : " \"'");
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
    AUTO_BUF struct buf blanked = {0};
    size_t start = 0;

    buf_add_string(&blanked, text);
    if (strstr(text, PLACEHOLDER_MARK) || !regexes_blank(known, &blanked))
        return (struct text_range){0};
    size_t end = blanked.length;
    while (start < end && blanked.data[start] == text[start])
        start++;
    while (end > start && blanked.data[end - 1] == text[end - 1])
        end--;
    return (struct text_range){start, end - start};
}

/* A package's version or digest follows an "@" or a ":", and so is neither of these. */
static struct text_range random_token(const char *text)
{
    bool is_url = matches_any(text, "http?(s)://*");
    size_t at = is_url ? (size_t)(strstr(text, "://") - text) + strlen("://") : scheme_length(text);

    for (at += is_url ? strcspn(text + at, "/?") : 0; text[at]; at++) {
        size_t length = strcspn(text + at, is_url ? "/?&=" : "");
        AUTO_FREE char *part = xstrndup(text + at, length);
        if (!part[strspn(part, NAME_CHARACTERS "-.=+/")] && *part != '-' && has_random_word(part) &&
            !stands_for_secret(part))
            return (struct text_range){at, length};
        if (!text[at += length])
            break;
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
    if (span.length == 0 && may_be_token &&
        !matches_any(name, "*@(id|sha|hash|commit|rev|ref|version|model|account|organization)"))
        span = random_token(value);
    return span;
}
