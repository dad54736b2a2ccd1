#include "git/censor.h"

#include <string.h>
#include <strings.h>

/* git has `http.extraHeader` and `sendemail.smtpPass`; other tools keep `token`s here. */
static bool has_secret_key(const char *line)
{
    static const char *const endings[] = {"extraheader", "smtppass", "password", "token"};
    const char *key = line + strspn(line, " \t");
    size_t length = strcspn(key, " \t=");

    for (size_t i = 0; i < LENGTH(endings); i++) {
        size_t tail = strlen(endings[i]);
        if (length >= tail && strncasecmp(key + length - tail, endings[i], tail) == 0)
            return strchr(key, '=') != NULL;
    }
    return false;
}

static bool is_helper_with_password(const char *line)
{
    const char *key = line + strspn(line, " \t");

    return strncasecmp(key, "helper", strlen("helper")) == 0 && strstr(key, "password=");
}

/* Over HTTP the user name is often the token itself. Elsewhere it is needed, and no secret. */
static void cut_logins(char *line)
{
    for (char *mark = strstr(line, "://"); mark; mark = strstr(mark + 1, "://")) {
        char *login = mark + strlen("://");
        char *at = memrchr(login, '@', strcspn(login, "/ \t\""));
        if (!at)
            continue;
        bool is_http = (mark - line >= 4 && strncasecmp(mark - 4, "http", 4) == 0) ||
                       (mark - line >= 5 && strncasecmp(mark - 5, "https", 5) == 0);
        char *from = is_http ? login : memchr(login, ':', (size_t)(at - login));
        if (from)
            memmove(from, at + is_http, strlen(at + is_http) + 1);
    }
}

/* `line` ends in a NUL, at `length`. */
static bool censor_line(char *line, size_t length)
{
    if (has_secret_key(line) || is_helper_with_password(line))
        *line = '\0';
    cut_logins(line);

    size_t left = strlen(line);
    bool continues = left > 0 && line[left - 1] == '\\'; /* so nothing may follow */
    if (continues)
        memmove(line + length - left, line, left);
    memset(continues ? line : line + left, ' ', length - left);
    return left < length;
}

bool censor_git_file(struct buf *text)
{
    bool had_any = false;

    for (size_t at = 0; at < text->length;) {
        char *line = text->data + at;
        size_t length = strcspn(line, "\r\n");
        char end = line[length];
        line[length] = '\0';
        had_any |= censor_line(line, length);
        line[length] = end;
        at += length + 1;
    }
    return had_any;
}
