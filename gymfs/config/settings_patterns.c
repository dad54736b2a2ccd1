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
#define TYPE_ANEW "type it anew"

struct doubt {
    const char *text;
    const char *name;
    const char *fix;
};

/* The first that a pattern holds is named. */
static const struct doubt DOUBTS[] = {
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
    {NO_BREAK_SPACE, "a no-break space", TYPE_ANEW},
    {"\u200b", "a zero-width space", TYPE_ANEW},
    {"\ufeff", "a zero-width space", TYPE_ANEW},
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

static const struct doubt *doubt_about(const char *pattern)
{
    static const struct doubt second_equals = {"=", "a second '='", "write one"};

    if (*pattern == '=')
        return &second_equals;
    for (size_t i = 0; i < LENGTH(DOUBTS); i++) {
        if (holds_unescaped(pattern, DOUBTS[i].text))
            return &DOUBTS[i];
    }
    return NULL;
}

static char *escaped(const char *text, const char *characters)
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

static const char *from_top(const char *value, const char *project)
{
    bool is_full_path = project && path_is_within(value, project) && value[strlen(project)] == '/';

    return value + (is_full_path ? strlen(project) : 0);
}

char *pattern_of_line(const char *value, bool is_quoted, const char *project)
{
    return escaped(from_top(value, project), is_quoted ? BLANKS : "");
}

char *pattern_of_flag(const char *value, const char *project)
{
    const char *pattern = from_top(value, project);
    AUTO_FREE char *path = project ? xasprintf("%s/%s", project, pattern) : NULL;
    struct stat st;

    return escaped(pattern, path && lstat(path, &st) == 0 ? ESCAPABLE : "");
}

static int refuse(const char *subject, const char *pattern, const struct doubt *doubt)
{
    return fail(-EINVAL,
                "%s is ambiguous, because '%.80s' has %s; %s, or put \\ before a character that "
                "is part of a name",
                subject, pattern, doubt->name, doubt->fix);
}

static bool leaves_project(const char *pattern)
{
    return starts_with(pattern, "~/") || starts_with(pattern, "$HOME/") ||
           starts_with(pattern, "../") || strstr(pattern, "/../") || strstr(pattern, "/./");
}

static bool guards(const struct key *key)
{
    return strcmp(key->section, "write") != 0;
}

int pattern_check(const struct key *key, const char *subject, const char *pattern)
{
    const struct doubt *doubt = doubt_about(pattern);
    AUTO_PATTERNS struct patterns compiled = {0};

    if (leaves_project(pattern))
        return fail(
            -EINVAL,
            "%s takes a pattern that starts at the project's top folder; '%.80s' matches nothing",
            subject, pattern);
    if (doubt && guards(key))
        return refuse(subject, pattern, doubt);
    patterns_add(&compiled, pattern);
    if (compiled.rules.count == 0)
        return fail(-EINVAL,
                    "%s takes a gitignore pattern such as dist/ or *.bin, at most %d folders deep; "
                    "'%.80s' matches nothing",
                    subject, PATTERN_MAX_NAMES, pattern);
    if (doubt)
        log_warning("%s takes all of '%.80s' as its pattern; %s", subject, pattern, doubt->fix);
    return 0;
}

int shell_glob_check(const char *subject, const char *glob)
{
    AUTO_FREE char *rest = escaped(glob, strchr(glob, '{') ? "{,}" : "");
    const struct doubt *doubt = doubt_about(rest);

    return doubt ? refuse(subject, glob, doubt) : 0;
}
