#include "overlay/secrets/secrets_internal.h"

#include "lib/dir.h"
#include "lib/path.h"
#include "lib/str.h"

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
