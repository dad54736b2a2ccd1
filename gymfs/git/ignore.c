#include "git/ignore.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/pattern.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "lib/units.h"

#include <assert.h>
#include <string.h>

enum {
    /* The limits on all the rules for one directory. A rule takes far more memory than its text. */
    MAX_FILES = 128,
    MAX_BYTES = 4 << 20,
    MAX_NAMES = 200 * 1000,
    /* git itself reaches no deeper: this is PATH_MAX in names of one letter. */
    MAX_LEVELS = 2048,
};

struct rules_size {
    size_t files;
    size_t bytes;
    size_t names; /* lines and slashes */
};

/* One file of rules. Paths here start at the work tree, which may lie above the project. */
struct ignore_level {
    char *dir;
    struct patterns patterns;
    bool ignored;           /* `dir` itself is ignored, so nothing in it is read */
    struct rules_size size; /* with the levels above */
};

static struct ignore_level *innermost(const struct ignore *ignore)
{
    assert(ignore->levels.count > 0);
    return ignore->levels.items[ignore->levels.count - 1];
}

static struct ignore_level *push_level(struct ignore *ignore, const char *dir, size_t length)
{
    struct ignore_level *level = xzalloc(sizeof *level);

    level->dir = xstrndup(dir, length);
    if (ignore->levels.count > 0)
        level->size = innermost(ignore)->size;
    vec_push(&ignore->levels, level);
    return level;
}

static void pop_level(struct ignore *ignore)
{
    struct ignore_level *level = vec_pop(&ignore->levels);

    patterns_clear(&level->patterns);
    free(level->dir);
    free(level);
}

/* Adds a file of rules to the innermost level. `r` is the result of reading it. */
static void add_rules(struct ignore *ignore, const char *path, struct buf *text, int r)
{
    struct ignore_level *level = innermost(ignore);
    struct rules_size size = level->size;

    size.files += text->length > 0;
    size.bytes += text->length;
    for (size_t i = 0; i < text->length; i++)
        size.names += text->data[i] == '\n' || text->data[i] == '/';
    if (size.files > MAX_FILES || size.bytes > MAX_BYTES || size.names > MAX_NAMES) {
        AUTO_FREE char *shown = quote_name(path);
        log_warning(
            "%s is skipped: the ignore rules for one folder may come from %d files, with %s and "
            "%d lines and slashes in all",
            shown, MAX_FILES, size_format(MAX_BYTES).text, MAX_NAMES);
        return;
    }
    level->size = size;
    for (char *rest = r == 0 && text->data ? text->data + bom_length(text->data) : NULL; rest;)
        patterns_add(&level->patterns, strsep(&rest, "\n"));
}

/* Adds a file of rules from outside the project's tree. */
static void add_outer_file(struct ignore *ignore, const char *dir, const char *name)
{
    AUTO_FREE char *path = dir ? path_join(dir, name) : NULL;
    AUTO_BUF struct buf text = {0};

    if (path)
        add_rules(ignore, path, &text, read_path(path, MAX_BYTES, &text));
}

static void add_inner_file(struct ignore *ignore, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_BUF struct buf text = {0};

    add_rules(ignore, path, &text, ignore->read(ignore->tree, path, &text));
}

/* The length of the "dir/" that starts each path inside `dir`. */
static size_t skip_dir(const char *dir)
{
    return *dir ? strlen(dir) + 1 : 0;
}

static bool rules_ignore(const struct ignore *ignore, const char *path, bool is_dir)
{
    for (size_t i = ignore->levels.count; i-- > 0;) {
        const struct ignore_level *level = ignore->levels.items[i];
        if (level->patterns.rules.count == 0)
            continue;
        enum pattern_result result =
            patterns_match_exact(&level->patterns, path + skip_dir(level->dir), is_dir);
        if (result != PATTERN_UNMATCHED)
            return result == PATTERN_MATCHED;
    }
    return false;
}

/* Enters the next directory towards `path`; false if `path` is in the innermost one. */
static bool descend(struct ignore *ignore, const char *path)
{
    const char *slash = strchr(path + skip_dir(innermost(ignore)->dir), '/');

    if (!slash || innermost(ignore)->ignored || ignore->levels.count > MAX_LEVELS)
        return false;
    AUTO_FREE char *dir = xstrndup(path, (size_t)(slash - path));
    bool ignored = rules_ignore(ignore, dir, true);
    push_level(ignore, dir, strlen(dir))->ignored = ignored;
    return true;
}

/* Adds the .gitignore files between the top of the work tree and a project that lies inside it. */
static void add_rules_above(struct ignore *ignore, const char *top)
{
    AUTO_FREE char *inside = xasprintf("%s/", ignore->prefix);

    while (strcmp(innermost(ignore)->dir, ignore->prefix) != 0 && !innermost(ignore)->ignored) {
        AUTO_FREE char *dir = path_join(top, innermost(ignore)->dir);
        add_outer_file(ignore, dir, ".gitignore");
        descend(ignore, inside);
    }
    /* A repository that ignores the whole project has nothing to say about its files. */
    if (innermost(ignore)->ignored) {
        ignore_clear(ignore);
        push_level(ignore, ignore->prefix, strlen(ignore->prefix));
    }
}

void ignore_start(struct ignore *ignore, tree_reader *reader, void *tree,
                  const struct repository *repository)
{
    *ignore = (struct ignore){.read = reader, .tree = tree, .prefix = repository->prefix};

    push_level(ignore, "", 0);
    add_outer_file(ignore, repository->excludes, "");
    add_outer_file(ignore, repository->git_dir, "info/exclude");
    add_rules_above(ignore, repository->top);
    add_inner_file(ignore, ".git", "info/exclude");
    add_inner_file(ignore, "", ".gitignore");
}

size_t ignore_match(struct ignore *ignore, const char *path, bool is_dir)
{
    AUTO_FREE char *full = path_join(ignore->prefix, path);
    AUTO_FREE char *dir = path_dirname(full);
    size_t outside = skip_dir(ignore->prefix);

    while (!path_is_within(dir, innermost(ignore)->dir))
        pop_level(ignore);
    while (descend(ignore, full)) {
        if (!innermost(ignore)->ignored)
            add_inner_file(ignore, innermost(ignore)->dir + outside, ".gitignore");
    }
    if (innermost(ignore)->ignored)
        return strlen(innermost(ignore)->dir) - outside;
    return rules_ignore(ignore, full, is_dir) ? strlen(path) : 0;
}

void ignore_clear(struct ignore *ignore)
{
    while (ignore->levels.count > 0)
        pop_level(ignore);
    vec_clear(&ignore->levels);
}
