/*
 * A rule is cut at each "**" into runs of globs, one glob for each name. Placing every run but the
 * last as early as it fits never rules out a match, so nothing is tried twice, and one pass over a
 * path matches all the directories above it as well.
 */
#include "lib/pattern.h"

#include "lib/alloc.h"
#include "lib/glob.h"

#include <string.h>

DEFINE_VEC(glob_vec, struct glob);

struct glob_run {
    struct glob_vec globs;
    bool floats; /* any number of directories may come before it */
};

DEFINE_VEC(glob_run_vec, struct glob_run);

struct pattern {
    struct glob_run_vec runs;
    enum pattern_result result;
    bool only_dirs;
};

struct path_component {
    const char *text;
    size_t length;
    enum pattern_result result; /* of the path that ends here */
};

struct pattern_query {
    struct path_component *names;
    size_t count;
    bool is_dir;
    bool with_parents;
};

static void rule_free(struct pattern *rule)
{
    VEC_EACH (struct glob_run *, run, &rule->runs) {
        VEC_EACH (struct glob *, glob, &run->globs)
            glob_free(glob);
        vec_clear(&run->globs);
    }
    vec_free_items(&rule->runs);
    free(rule);
}

/* A glob that floats starts a run, and so does the first. */
static void add_glob(struct pattern *rule, struct glob *glob, bool floats)
{
    if (floats || rule->runs.count == 0)
        vec_push(&rule->runs, xzalloc(sizeof(struct glob_run)));
    struct glob_run *run = rule->runs.items[rule->runs.count - 1];

    run->floats |= floats;
    vec_push(&run->globs, glob);
}

static bool compile(struct pattern *rule, const char *text)
{
    bool floats = !strchr(text, '/');

    text += *text == '/';
    for (size_t names = 1;; names++, text += *text == '/' ? 1 : 2) {
        const char *start = text;
        struct glob *glob = names <= PATTERN_MAX_NAMES ? glob_compile(&text) : NULL;
        if (!glob)
            return false;
        size_t length = (size_t)(text - start);
        bool any_depth = length >= 2 && strspn(start, "*") == length;
        floats |= any_depth;
        /* Before a plain slash, "**" may stand for no name. Elsewhere it needs one, like "*". */
        if (any_depth && *text == '/') {
            glob_free(glob);
            continue;
        }
        add_glob(rule, glob, floats);
        floats = false;
        if (length == 0 || !*text)
            return length > 0;
    }
}

/* Without the line's end and the spaces before it, unless a backslash keeps them. */
static size_t trimmed_length(const char *line)
{
    size_t end = strlen(line);
    size_t kept = 0;

    end -= end > 0 && line[end - 1] == '\n';
    end -= end > 0 && line[end - 1] == '\r';
    for (size_t at = 0; at < end; at++) {
        if (line[at] == ' ')
            continue;
        at += line[at] == '\\' && at + 1 < end;
        kept = at + 1;
    }
    return kept;
}

void patterns_add(struct patterns *patterns, const char *line)
{
    bool negated = *line == '!';
    size_t length = trimmed_length(line + negated);

    if (*line == '#' || length == 0)
        return;
    struct pattern *rule = xzalloc(sizeof *rule);
    rule->result = negated ? PATTERN_NEGATED : PATTERN_MATCHED;
    rule->only_dirs = line[negated + length - 1] == '/';

    AUTO_FREE char *text = xstrndup(line + negated, length - rule->only_dirs);
    if (compile(rule, text))
        vec_push(&patterns->rules, rule);
    else
        rule_free(rule);
}

static bool run_matches(const struct glob_run *run, const struct path_component *names)
{
    for (size_t i = 0; i < run->globs.count; i++) {
        if (!glob_matches(run->globs.items[i], names[i].text, names[i].length))
            return false;
    }
    return true;
}

/* Moves `*at` past the first place, from there on, where the run matches. */
static bool find_run(const struct glob_run *run, const struct pattern_query *query, size_t *at)
{
    for (size_t start = *at; start + run->globs.count <= query->count; start++) {
        if (run_matches(run, query->names + start)) {
            *at = start + run->globs.count;
            return true;
        }
        if (!run->floats)
            break;
    }
    return false;
}

static void apply(const struct pattern *rule, const struct pattern_query *query)
{
    const struct glob_run *last = rule->runs.items[rule->runs.count - 1];
    size_t width = last->globs.count;
    size_t at = 0;

    for (size_t i = 0; i + 1 < rule->runs.count; i++) {
        if (!find_run(rule->runs.items[i], query, &at))
            return;
    }
    if (last->floats && !query->with_parents && at + width < query->count)
        at = query->count - width;
    while (find_run(last, query, &at)) {
        if (!rule->only_dirs || query->is_dir || at < query->count)
            query->names[at - 1].result = rule->result;
        if (!last->floats)
            break;
        at -= width - 1;
    }
}

/* Fills in the query's names, which the caller frees, each with its result. */
static struct path_component *match_names(const struct patterns *patterns, const char *path,
                                          struct pattern_query *query)
{
    size_t max_names = 1;

    for (const char *c = path; *c; c++)
        max_names += *c == '/';
    query->names = xreallocarray(NULL, max_names, sizeof *query->names);
    while (*path) {
        size_t length = (size_t)(strchrnul(path, '/') - path);
        query->names[query->count++] = (struct path_component){path, length, PATTERN_UNMATCHED};
        path += length + (path[length] == '/');
    }
    VEC_EACH (const struct pattern *, rule, &patterns->rules)
        apply(rule, query);
    return query->names;
}

enum pattern_result patterns_match_exact(const struct patterns *patterns, const char *path,
                                         bool is_dir)
{
    struct pattern_query query = {.is_dir = is_dir};
    AUTO_FREE struct path_component *names = match_names(patterns, path, &query);

    return query.count > 0 ? names[query.count - 1].result : PATTERN_UNMATCHED;
}

bool patterns_match(const struct patterns *patterns, const char *path, bool is_dir)
{
    struct pattern_query query = {.is_dir = is_dir, .with_parents = true};
    AUTO_FREE struct path_component *names = match_names(patterns, path, &query);

    for (size_t i = 0; i < query.count; i++) {
        if (names[i].result == PATTERN_MATCHED)
            return true;
    }
    return false;
}

void patterns_clear(struct patterns *patterns)
{
    VEC_EACH (struct pattern *, rule, &patterns->rules)
        rule_free(rule);
    vec_clear(&patterns->rules);
}

void patterns_add_all(struct patterns *patterns, const struct strvec *lines)
{
    VEC_EACH (const char *, line, lines)
        patterns_add(patterns, line);
}
