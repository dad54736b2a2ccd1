/*
 * A tool's settings say where its cache lies and which mirror filled it, so the tool needs them.
 * They also hold logins, in no fixed form, so all that might be one is left out of the copy.
 */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/net/mirror_setting.h"
#include "run/spec/parts.h"
#include "run/spec/tools/tools.h"

#include <fnmatch.h>
#include <string.h>

bool may_hold_credential(const char *line)
{
    static const char *const signs[] = {
        "*token*", "*pass*",     "*secret*",  "*credential*", "*auth*", "*header*", "*key*[=:]*",
        "*://*@*", "*username*", "*://*\\?*", "otp*",         "env.*",  "env*=*"};

    for (size_t i = 0; i < LENGTH(signs); i++) {
        if (fnmatch(signs[i], line, FNM_CASEFOLD) == 0)
            return true;
    }
    return has_random_word(line);
}

/* Bundler names a login after its host, with __ for each dot. */
static bool is_bundler_login(const char *line)
{
    return starts_with(line, "BUNDLE_") && strstr(line, "__") &&
           !starts_with(line, "BUNDLE_MIRROR__") && !starts_with(line, "BUNDLE_BUILD__");
}

/* How many more brackets the line opens than it closes. */
static int open_brackets(const char *line)
{
    int count = 0;

    for (; *line; line++)
        count += (*line == '[' || *line == '{') - (*line == ']' || *line == '}');
    return count;
}

/* Such a setting would lead the tool past gym's proxy. Go's GOPROXY names a mirror instead. */
static bool sets_proxy(const char *line)
{
    AUTO_FREE char *key = xstrndup(line, strcspn(line, "=: \t"));

    return strcasestr(key, "proxy") && !starts_with(key, "GO");
}

/*
 * A table of variables is left out whole, because any of them may be a key to some service. What is
 * indented beneath a line that is left out, or lies in its brackets, is its value. A comment may be
 * an old login.
 */
static char *without_credential_lines(const char *whole, bool keeps_proxy)
{
    AUTO_FREE char *lines = urls_without_credentials(whole);
    char *text = lines;
    AUTO_BUF struct buf kept = {0};
    size_t dropped_indent = SIZE_MAX;
    int dropped_brackets = 0;
    bool in_variables = false;

    for (const char *line; (line = strsep(&text, "\n"));) {
        size_t indent = strspn(line, " \t\r");
        const char *start = line + indent;
        if (strchr("#;", *start))
            continue;
        if (indent > dropped_indent || dropped_brackets > 0) {
            dropped_brackets += open_brackets(start);
            continue;
        }
        bool is_heading = *start == '[' && !strstr(start, "://");
        if (is_heading)
            in_variables = starts_with(start + strspn(start, "[ "), "env");
        bool is_dropped = in_variables || is_bundler_login(start) ||
                          (!is_heading && may_hold_credential(start)) ||
                          (!is_heading && !keeps_proxy && sets_proxy(start));
        dropped_indent = is_dropped ? indent : SIZE_MAX;
        dropped_brackets = is_dropped ? open_brackets(start) : 0;
        if (!is_dropped)
            buf_printf(&kept, "%s\n", line);
    }
    return buf_take(&kept);
}

/* Cuts each span from `open` to `close`, or to the end if that is missing. */
static void cut_spans(char *text, const char *open, const char *close)
{
    for (char *start; (start = strstr(text, open));) {
        const char *end = strstr(start, close);
        end = end ? end + strlen(close) : "";
        memmove(start, end, strlen(end) + 1);
    }
}

/* Maven's settings. A line that is left out could break the rest, so any doubt leaves out all. */
static char *without_credential_elements(char *text)
{
    cut_spans(text, "<!--", "-->");
    cut_spans(text, "<servers>", "</servers>");
    cut_spans(text, "<proxies>", "</proxies>");
    cut_spans(text, "<properties>", "</properties>");
    AUTO_FREE char *kept = urls_without_credentials(text);
    AUTO_FREE char *parts = xstrdup(kept);

    for (char *rest = parts, *part; (part = strsep(&rest, "<>"));) {
        if (may_hold_credential(part))
            return NULL;
    }
    return TAKE_PTR(kept);
}

static char *without_credentials(const char *path, char *text, bool keeps_proxy)
{
    if (ends_with(path, ".xml"))
        return without_credential_elements(text);
    /* A value that spans lines cannot be checked line by line. */
    if (strstr(text, "\"\"\"") || strstr(text, "'''") || strstr(text, "\\\n") ||
        strstr(text, "\\\r"))
        return NULL;
    return without_credential_lines(text, keeps_proxy);
}

/* Shows the directory of each setting such as `cache = DIR` or <localRepository>DIR. */
static void show_named_caches(struct tool_search *search, const char *text)
{
    static const char *const signs[] = {"cache",           "store",      "globalFolder",
                                        "localRepository", "target-dir", "build-dir"};
    AUTO_FREE char *lines = xstrdup(text);

    for (char *rest = lines, *line; (line = strsep(&rest, "\n<"));) {
        const char *key = strsep(&line, "=:>");
        bool names_cache = false;
        for (size_t i = 0; line && i < LENGTH(signs); i++)
            names_cache |= strcasestr(key, signs[i]) != NULL;
        if (!names_cache)
            continue;
        line += strspn(line, " \t\"'");
        line[strcspn(line, "\"'\r")] = '\0';
        bool is_in_home = starts_with(line, "${HOME}/") || starts_with(line, "${user.home}/");
        AUTO_FREE char *dir =
            is_in_home ? user_path(USER_HOME, strchr(line, '/') + 1) : user_expand(line);
        if (dir && *dir == '/')
            show_cache(search, dir, true);
    }
}

void show_settings_file(struct tool_search *search, const char *path)
{
    struct sandbox_spec *spec = search->spec;
    AUTO_FREE char *spelled_dir = path_dirname(path);
    struct stat st;
    AUTO_FREE char *dir = resolve_trusted(search, spelled_dir, &st);
    AUTO_FREE char *place = dir ? path_join(dir, path_basename(path)) : NULL;
    AUTO_BUF struct buf text = {0};

    if (!place || binds_provide(&search->settings->binds, place) ||
        read_path(place, MAX_SEARCHED_SIZE, &text) < 0 || text.length == 0)
        return;
    AUTO_FREE char *kept = without_credentials(path, text.data, spec->host_network);
    if (!kept || !*kept ||
        holds_credential(&search->rules, &(struct buf){.data = kept, .length = strlen(kept)}))
        return;
    spec_copy_symlinks(spec, spelled_dir);
    spec_mount(spec, MOUNT_COPY, kept, place);
    show_named_caches(search, kept);
}
