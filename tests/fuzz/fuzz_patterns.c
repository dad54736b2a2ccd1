/* gitignore patterns. The first line of an input is a path, and the rest is a .gitignore. */
#include "fuzz.h"
#include "git/ignore.h"
#include "lib/glob.h"
#include "lib/path.h"
#include "lib/pattern.h"
#include "lib/str.h"

#include <fnmatch.h>

static int read_rules(void *rules, const char *path, struct buf *out)
{
    if (strcmp(path, ".gitignore") != 0)
        return -ENOENT;
    buf_add_string(out, rules);
    return 0;
}

static size_t ignored_length(char *rules, const char *path, bool is_dir)
{
    AUTO_IGNORE struct ignore ignore;

    ignore_start(&ignore, read_rules, rules, &(struct repository){.prefix = ""});
    return ignore_match(&ignore, path, is_dir);
}

/* The slow way: each directory on its own, from the top. */
static size_t matched_length(const struct patterns *patterns, const char *path, bool is_dir)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *start = xstrndup(path, (size_t)(end - path));
        if (patterns_match_exact(patterns, start, is_dir || *end) == PATTERN_MATCHED)
            return strlen(start);
    }
    return 0;
}

static enum pattern_result verdict_of(const char *line, const char *path, bool is_dir)
{
    AUTO_PATTERNS struct patterns patterns = {0};

    patterns_add(&patterns, line);
    return patterns_match_exact(&patterns, path, is_dir);
}

/* The C library has other rules for classes. */
static void check_against_libc(const char *line, const char *name)
{
    const char *rest = line;
    struct glob *glob = strpbrk(line, "/[") ? NULL : glob_compile(&rest);

    if (!glob)
        return;
    require(glob_matches(glob, name, strlen(name)) == (fnmatch(line, name, 0) == 0));
    glob_free(glob);
}

static void check_rules(const char *text, const char *path, bool is_dir, size_t ignored)
{
    AUTO_PATTERNS struct patterns patterns = {0};
    AUTO_FREE char *lines = xstrdup(text);
    enum pattern_result last = PATTERN_UNMATCHED;

    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        patterns_add(&patterns, line);
        last = verdict_of(line, path, is_dir) ?: last;
        check_against_libc(line, path_basename(path));
    }
    require(patterns_match_exact(&patterns, path, is_dir) == last);
    require(matched_length(&patterns, path, is_dir) == ignored);
    require(patterns_match(&patterns, path, is_dir) == (ignored > 0));
}

static void check_matches_itself(const char *path)
{
    AUTO_BUF struct buf rule = {0};
    size_t names = 1;

    buf_add_string(&rule, "!/");
    for (const char *c = path; *c; c++) {
        buf_add_char(&rule, '\\');
        buf_add_char(&rule, *c);
        names += *c == '/';
    }
    bool fits = names <= PATTERN_MAX_NAMES;
    require(verdict_of(rule.data + 1, path, false) == (fits ? PATTERN_MATCHED : PATTERN_UNMATCHED));
    require(verdict_of(rule.data, path, false) == (fits ? PATTERN_NEGATED : PATTERN_UNMATCHED));
}

void fuzz_one(const struct buf *input)
{
    AUTO_FREE char *path = xstrdup(input->data);
    char *rules = path;

    strsep(&rules, "\n");
    bool is_dir = ends_with(path, "/");
    path[strlen(path) - is_dir] = '\0';
    if (!rules || !path_is_safe(path))
        return;
    size_t ignored = ignored_length(rules, path, is_dir);
    if (!is_small(input) || starts_with(rules, "\xef\xbb\xbf"))
        return;
    check_rules(rules, path, is_dir, ignored);
    if (!ends_with(path, "\r"))
        check_matches_itself(path);
}
