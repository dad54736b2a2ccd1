#include "config/settings_patterns.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/pattern.h"
#include "lib/str.h"

#include <sys/stat.h>

#define BLANKS " \t"
#define ESCAPABLE BLANKS ",;|{}\"'`$#![]="
#define ONE_EACH "repeat it for each pattern"
#define OWN_LINE "give a comment a line of its own"
#define NO_QUOTES "leave the quotes out"
#define RETYPE "type it anew"

struct suspect_text {
    const char *text;
    const char *name;
    const char *fix;
};

/* What suggests that a pattern means something else. The first that a pattern holds is named. */
static const struct suspect_text SUSPECT_TEXTS[] = {
    {" #", "a comment", OWN_LINE},
    {"\t#", "a comment", OWN_LINE},
    {" ;", "a comment", OWN_LINE},
    {"\t;", "a comment", OWN_LINE},
    {" //", "a comment", OWN_LINE},
    {"$", "a variable", "none is expanded, so write its value"},
    {"{", "braces", ONE_EACH},
    {"}", "braces", ONE_EACH},
    {",", "a comma", ONE_EACH},
    {";", "a semicolon", ONE_EACH},
    {"|", "a '|'", ONE_EACH},
    {"\"", "quotes", NO_QUOTES},
    {"'", "quotes", NO_QUOTES},
    {"`", "quotes", NO_QUOTES},
    {"“", "curly quotes", NO_QUOTES},
    {"”", "curly quotes", NO_QUOTES},
    {"‘", "curly quotes", NO_QUOTES},
    {"’", "curly quotes", NO_QUOTES},
    {"\\", "a backslash", "put / between folders"},
    {" ", "a space", ONE_EACH},
    {"\t", "a tab", ONE_EACH},
    {"\n", "a line break", ONE_EACH},
    {NO_BREAK_SPACE, "a no-break space", RETYPE},
    {"\u200b", "a zero-width space", RETYPE},
    {"\ufeff", "a zero-width space", RETYPE},
};

static bool is_escape(const char *at)
{
    return at[0] == '\\' && at[1] && (strchr(ESCAPABLE, at[1]) || (unsigned char)at[1] >= 0x80);
}

static bool holds_unescaped(const char *pattern, const char *text)
{
    for (const char *at = pattern; *at; at++) {
        if (is_escape(at))
            at++;
        else if (starts_with(at, text))
            return true;
    }
    return false;
}

static const struct suspect_text *find_suspect_text(const char *pattern)
{
    static const struct suspect_text second_equals = {"=", "a second '='", "write one"};

    if (*pattern == '=')
        return &second_equals;
    for (size_t i = 0; i < LENGTH(SUSPECT_TEXTS); i++) {
        if (holds_unescaped(pattern, SUSPECT_TEXTS[i].text))
            return &SUSPECT_TEXTS[i];
    }
    return NULL;
}

static char *escape(const char *text, const char *characters)
{
    AUTO_BUF struct buf out = {0};

    for (const char *at = text; *at; at++) {
        if (is_escape(at))
            buf_add_char(&out, *at++);
        else if (strchr(characters, *at))
            buf_add_char(&out, '\\');
        buf_add_char(&out, *at);
    }
    return buf_take(&out);
}

static const char *strip_project(const char *value, const char *project)
{
    bool is_full_path = project && path_is_within(value, project) && value[strlen(project)] == '/';

    return value + (is_full_path ? strlen(project) : 0);
}

char *pattern_of_line(const char *value, bool is_quoted, const char *project)
{
    return escape(strip_project(value, project), is_quoted ? BLANKS : "");
}

char *pattern_of_flag(const char *value, const char *project)
{
    const char *pattern = strip_project(value, project);
    AUTO_FREE char *path = project ? xasprintf("%s/%s", project, pattern) : NULL;
    struct stat st;

    return escape(pattern, path && lstat(path, &st) == 0 ? ESCAPABLE : "");
}

static int refuse(const char *subject, const char *pattern, const struct suspect_text *suspect)
{
    return fail(-EINVAL,
                "%s is ambiguous, because '%.80s' has %s; %s, or put \\ before a character that "
                "is part of a name",
                subject, pattern, suspect->name, suspect->fix);
}

static bool leaves_project(const char *pattern)
{
    return starts_with(pattern, "~/") || starts_with(pattern, "$HOME/") ||
           starts_with(pattern, "../") || strstr(pattern, "/../") || strstr(pattern, "/./");
}

static bool protects_user(const struct setting_key *key)
{
    return strcmp(key->section, "write") != 0;
}

int pattern_check(const struct setting_key *key, const char *subject, const char *pattern)
{
    const struct suspect_text *suspect = find_suspect_text(pattern);
    AUTO_PATTERNS struct patterns compiled = {0};

    if (leaves_project(pattern))
        return fail(
            -EINVAL,
            "%s takes a pattern that starts at the project's top folder; '%.80s' matches nothing",
            subject, pattern);
    if (suspect && protects_user(key))
        return refuse(subject, pattern, suspect);
    patterns_add(&compiled, pattern);
    if (compiled.rules.count == 0)
        return fail(-EINVAL,
                    "%s takes a gitignore pattern such as dist/ or *.bin, at most %d folders deep; "
                    "'%.80s' matches nothing",
                    subject, PATTERN_MAX_NAMES, pattern);
    if (suspect)
        log_warning("%s takes all of '%.80s' as its pattern; %s", subject, pattern, suspect->fix);
    return 0;
}

int shell_glob_check(const char *subject, const char *glob)
{
    AUTO_FREE char *rest = escape(glob, strchr(glob, '{') ? "{,}" : "");
    const struct suspect_text *suspect = find_suspect_text(rest);

    return suspect ? refuse(subject, glob, suspect) : 0;
}
