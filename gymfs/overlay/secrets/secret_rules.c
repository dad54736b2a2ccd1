#include "overlay/secrets/secret_rules.h"

#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"

enum {
    MAX_KEY_SIZE = 4 << 20
};

void secret_rules_clear(struct secret_rules *rules)
{
    patterns_clear(&rules->hide);
    patterns_clear(&rules->hide_key);
    patterns_clear(&rules->show);
    regexes_clear(&rules->credentials);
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

/* A password that is a variable or a format's blank is none. */
bool holds_login_url(const struct buf *text)
{
    for (const char *at = text->data; at && (at = strstr(at, "://"));) {
        at += strlen("://");
        size_t length = strcspn(at, "@/ \t\r\n\"'<");
        const char *colon = memchr(at, ':', length);
        if (at[length] == '@' && colon && !strchr("$%{@*", colon[1]))
            return true;
    }
    return false;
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

/* An installation of Maven has its logins in conf/settings.xml, and runs without that file. */
static bool holds_xml_password(const char *name, const struct buf *text)
{
    return ends_with(name, ".xml") && text->length > 0 && strstr(text->data, "<password>");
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
           (is_users_own && (holds_login_url(&text) || holds_xml_password(name, &text)));
}

bool is_login_dir(const char *name)
{
    static const char *const names[] = {".git",    ".ssh",  ".gnupg",          ".aws",    ".azure",
                                        ".docker", ".kube", ".password-store", "keyrings"};

    return IS_ONE_OF(name, names);
}
