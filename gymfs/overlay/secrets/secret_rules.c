#include "overlay/secrets/secret_rules.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"

enum {
    MAX_KEY_SIZE = 4 << 20
};

#define SECRET_NAME "(?:PASS(?:WORD|WD|PHRASE)|SECRET|TOKEN|(?:API|SECRET|ACCESS)[-_]?KEY)"
/* A variable, a format's blank, a path or a flag is no password. */
#define LITERAL "[^-\\s\"'$`%{<(\\[/~.*@\\\\][^\\s\"'$`]"

/*
 * How people write their own logins down. In a project, these would also hide examples and tests.
 */
static const char *const LOGIN_REGEXES[] = {
    "://[^@/\\s\"'<:]*:[^$%{@*/\\s\"'<][^@/\\s\"'<]*@",
    "<password>",
    SECRET_NAME "=[\"']?" LITERAL "{5,}(?:[\\s\"']|$)",
    "(?i)" SECRET_NAME "[\"']?[ \\t]*[=:][ \\t]*[\"']?(?=[^\\s\"']*\\d)\\w[\\w+/=~!@#^&-]{7,}"
    "(?:[\"']|[ \\t\\r]*$)",
    "(?i)Authorization: *(?:Bearer|Basic|token) +[\\w+/=.-]{16,}",
    "\\bcurl .*(?:-u|--user) *[\"']?[\\w.@-]+:" LITERAL,
    "\\b(?:sshpass -p *|(?:mysql|mariadb)[\\w-]* (?:.* )?(?:-p|--password=))[\"']?" LITERAL,
};

void secret_rules_clear(struct secret_rules *rules)
{
    patterns_clear(&rules->hide);
    patterns_clear(&rules->hide_key);
    patterns_clear(&rules->show);
    regexes_clear(&rules->credentials);
    regexes_clear(&rules->logins);
    vec_free_items(&rules->login_lines);
}

bool may_hold_key(const struct buf *text)
{
    return text->length == 0 ||
           memmem(text->data, text->length, "PRIVATE KEY", strlen("PRIVATE KEY"));
}

/* PowerShell's ">" writes UTF-16, in which a credential's characters have a NUL between them. */
bool holds_credential(struct secret_rules *rules, const struct buf *text)
{
    AUTO_BUF struct buf narrow = {0};

    if (text->length == 0 || text->length > MAX_SEARCHED_SIZE)
        return false;
    if (!starts_with(text->data, "\xff\xfe") && !starts_with(text->data, "\xfe\xff"))
        return regexes_match(&rules->credentials, text);
    for (size_t i = 0; i < text->length; i++) {
        if (text->data[i])
            buf_add_char(&narrow, text->data[i]);
    }
    return regexes_match(&rules->credentials, &narrow);
}

/* A compiled program has such words in its messages. */
static bool holds_login(struct secret_rules *rules, const struct buf *text)
{
    for (size_t i = rules->login_lines.count; i < LENGTH(LOGIN_REGEXES); i++)
        vec_push(&rules->login_lines, xstrdup(LOGIN_REGEXES[i]));
    rules->logins.lines = &rules->login_lines;
    return text->length > 0 && !memchr(text->data, '\0', text->length) &&
           regexes_match(&rules->logins, text);
}

static bool is_in_dependencies(const char *path)
{
    AUTO_OWNED struct strvec names = {0};

    path_split(path, &names);
    for (size_t i = 0; i + 1 < names.count; i++) {
        if (is_dependency_dir(names.items[i]))
            return true;
    }
    return false;
}

bool secrecy_needs_contents(const struct secret_rules *rules, const char *path)
{
    return !is_in_dependencies(path) || patterns_match(&rules->hide_key, path, false);
}

bool is_secret_file(struct secret_rules *rules, const char *path, const struct buf *text)
{
    if (patterns_match(&rules->show, path, false))
        return false;
    return patterns_match(&rules->hide, path, false) ||
           (patterns_match(&rules->hide_key, path, false) && may_hold_key(text)) ||
           (!is_in_dependencies(path) && holds_credential(rules, text));
}

bool is_secret_tool_file(struct secret_rules *rules, const char *path, int dir_fd, const char *name,
                         bool is_users_own)
{
    bool is_named_as_key = patterns_match_exact(&rules->hide_key, path, false) == PATTERN_MATCHED;
    AUTO_BUF struct buf text = {0};
    struct stat st;

    if (patterns_match_exact(&rules->hide, path, false) == PATTERN_MATCHED)
        return true;
    /* Python lists its standard library at every start, and no user keeps a credential there. */
    if (!is_named_as_key && !is_users_own &&
        (is_in_dependencies(path) || strstr(path, "/lib/python")))
        return false;
    if (fstatat(dir_fd, name, &st, 0) < 0)
        return true;
    if (!is_named_as_key && st.st_size > MAX_SEARCHED_SIZE)
        return false;
    AUTO_CLOSE int fd = open_noatime(dir_fd, name);
    if (fd < 0 || read_all(fd, is_named_as_key ? MAX_KEY_SIZE : MAX_SEARCHED_SIZE, &text) < 0)
        return true;
    return (is_named_as_key && may_hold_key(&text)) || holds_credential(rules, &text) ||
           (is_users_own && holds_login(rules, &text));
}

bool is_login_dir(const char *name)
{
    static const char *const names[] = {".git",    ".ssh",  ".gnupg",          ".aws",     ".azure",
                                        ".docker", ".kube", ".password-store", "keyrings", "_logs"};

    return IS_ONE_OF(name, names);
}
