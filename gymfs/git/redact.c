#include "git/redact.h"

#include "git/reftable.h"
#include "lib/process.h"
#include "lib/str.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t"

enum {
    MAX_WORD = 64
};

/* The end of a name, in lower case and without "-" and "_": API_KEY and api-key are apikey. */
struct key_word {
    char text[MAX_WORD + 1];
};

static struct key_word word_before(const char *start, const char *end)
{
    struct key_word word = {0};
    size_t length = 0;
    const char *at = end;

    while (at > start && end - at < MAX_WORD &&
           (isalnum((unsigned char)at[-1]) || at[-1] == '-' || at[-1] == '_'))
        at--;
    for (; at < end; at++) {
        if (isalnum((unsigned char)*at))
            word.text[length++] = (char)tolower((unsigned char)*at);
    }
    return word;
}

static bool ends_with_any(const struct key_word *word, const char *const *endings)
{
    while (*endings && !ends_with(word->text, *endings))
        endings++;
    return *endings != NULL;
}

static bool names_secret(const struct key_word *word)
{
    return ends_with_any(word,
                         WORDS("token", "password", "passwd", "passphrase", "secret", "apikey",
                               "accesskey", "secretkey", "privatekey", "authorization"));
}

/* git has `http.extraHeader` and `sendemail.smtpPass`; other tools keep their logins here too. */
static bool is_secret_key(const struct key_word *key)
{
    static const char *const harmless[] = {"askpass",  "signingkey", "singlekey",     "sslkey",
                                           "pubkey",   "publickey",  "pinnedpubkey",  "proxysslkey",
                                           "smtpauth", "emptyauth",  "proactiveauth", "sortkey"};

    if (IS_ONE_OF(key->text, harmless))
        return false;
    return names_secret(key) || strcmp(key->text, "pat") == 0 ||
           ends_with_any(key, WORDS("extraheader", "pass", "pwd", "key", "auth", "cookie", "bearer",
                                    "jwt", "tokens", "secrets", "credential", "credentials"));
}

static struct key_word key_of(const char *entry)
{
    const char *key = entry + strspn(entry, BLANKS);

    return word_before(key, key + strcspn(key, BLANKS "="));
}

/* A helper or an alias is a command, which may say `password=...` or `Authorization: ...`. */
static bool is_secret_entry(const char *entry)
{
    const char *key = entry + strspn(entry, BLANKS);
    const char *equals = key + strcspn(key, BLANKS "=");
    struct key_word word = key_of(entry);

    equals += strspn(equals, BLANKS);
    if (*equals != '=')
        return false;
    if (is_secret_key(&word))
        return true;
    for (const char *at = equals; (at = strpbrk(at + 1, "=:"));) {
        word = word_before(equals, at);
        if (names_secret(&word) && (*at == '=' || at[1] == ' '))
            return true;
    }
    return false;
}

/* git lets a key follow a section's heading on the same line. */
static char *past_heading(char *line)
{
    char *at = line + strspn(line, " \t");
    bool is_quoted = false;

    if (*at != '[')
        return line;
    for (; *at && (is_quoted || *at != ']'); at++) {
        is_quoted ^= *at == '"';
        at += *at == '\\' && at[1];
    }
    return at + (*at == ']');
}

static bool has_ending(const char *start, const char *end, const char *ending)
{
    size_t length = strlen(ending);

    return (size_t)(end - start) >= length && strncasecmp(end - length, ending, length) == 0;
}

/*
 * Over HTTP the user name is often the token itself. Elsewhere the name is needed, and no secret.
 */
static void cut_logins(char *line)
{
    char *kept = line;

    for (const char *login = line; *login;) {
        *kept++ = *login++;
        const char *at =
            has_ending(line, kept, "://") ? memrchr(login, '@', strcspn(login, "/ \t\"")) : NULL;
        if (!at)
            continue;
        bool is_http = has_ending(line, kept, "http://") || has_ending(line, kept, "https://");
        while (!is_http && login < at && *login != ':')
            *kept++ = *login++;
        login = at + is_http;
    }
    *kept = '\0';
}

/* Servers differ in what they call the token, and git has no other use for a query. */
static void cut_queries(char *line)
{
    char *kept = line;
    bool in_url = false;

    for (const char *at = line; *at;) {
        if (in_url && *at == '?') {
            at += strcspn(at, BLANKS "\"'\\");
            continue;
        }
        in_url = in_url && !strchr(BLANKS "\"'", *at);
        *kept++ = *at++;
        in_url = in_url || has_ending(line, kept, "://");
    }
    *kept = '\0';
}

/* A proxy may be given without a scheme. */
static void cut_proxy_login(char *entry)
{
    char *value = strchr(entry, '=');
    const char *at = value ? strrchr(value, '@') : NULL;

    if (!at || strcmp(key_of(entry).text, "proxy") != 0 || strstr(value, "://"))
        return;
    value += 1 + strspn(value + 1, BLANKS "\"");
    memmove(value, at + 1, strlen(at + 1) + 1);
}

/* `line` ends in a NUL, at `length`. `in_secret` tells each line whether it continues one. */
static bool redact_line(char *line, size_t length, bool *in_secret)
{
    bool ends_in_backslash = has_ending(line, line + length, "\\");

    if (strchr(line, '@'))
        cut_logins(line);
    cut_queries(line);
    char *entry = *in_secret ? line : past_heading(line);
    cut_proxy_login(entry);
    /* People comment an old login out, and it may still be valid. */
    bool is_secret = *in_secret || is_secret_entry(entry + strspn(entry, BLANKS "#;"));
    *in_secret = is_secret && ends_in_backslash;
    if (is_secret)
        *entry = '\0';

    size_t left = strlen(line);
    bool continues = left > 0 && line[left - 1] == '\\'; /* so nothing may follow */
    if (continues)
        memmove(line + length - left, line, left);
    memset(continues ? line : line + left, ' ', length - left);
    return left < length;
}

static bool redact_lines(struct buf *text)
{
    bool had_any = false;
    bool in_secret = false;

    for (size_t at = 0; at < text->length;) {
        char *line = text->data + at;
        size_t length = strcspn(line, "\r\n");
        char end = line[length];
        line[length] = '\0';
        had_any |= redact_line(line, length, &in_secret);
        line[length] = end;
        at += length + 1 + (end == '\r' && line[length + 1] == '\n');
    }
    return had_any;
}

/* A cut may bring together the parts of another login, so this repeats until nothing is cut. */
bool redact_git_file(struct buf *text)
{
    bool had_any = false;

    while (redact_lines(text))
        had_any = true;
    return had_any;
}

/* A table's logs are compressed, so no part of them can be blanked in place. */
bool redact_reftable(struct buf *bytes)
{
    AUTO_REFTABLE struct reftable table = {0};
    AUTO_BUF struct buf logs = {0};
    int r = reftable_parse(bytes, &table);

    reftable_format_log(&table, NULL, &logs);
    if (r == 0 && !redact_git_file(&logs))
        return false;
    reftable_erase_logs(bytes);
    return true;
}

bool looks_like_git_config(const struct buf *text)
{
    const char *at = text->length > 0 ? text->data + bom_length(text->data) : "";

    for (at += strspn(at, BLANKS "\r\n"); *at == '#' || *at == ';'; at += strspn(at, BLANKS "\r\n"))
        at += strcspn(at, "\n");
    if (*at++ != '[' || !isalnum((unsigned char)*at))
        return false;
    while (isalnum((unsigned char)*at) || *at == '-' || *at == '.')
        at++;
    return *at == ']' || at[strspn(at, BLANKS)] == '"';
}
