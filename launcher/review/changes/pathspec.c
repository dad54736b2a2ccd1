#include "review/changes/pathspec.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/pattern.h"
#include "lib/str.h"

#include <fnmatch.h>
#include <sys/param.h>

enum magic {
    MAGIC_EXCLUDE = 1 << 0,
    MAGIC_TOP = 1 << 1,
    MAGIC_GLOB = 1 << 2,
    MAGIC_LITERAL = 1 << 3,
};

static const char *const MAGIC_WORDS[] = {"exclude", "top", "glob", "literal"};

struct pathspec_item {
    unsigned magic;
    char *path;                      /* the whole argument as a plain path */
    char *dir;                       /* the directories before the first wildcard */
    char *glob;                      /* the rest; NULL for a plain path */
    struct patterns as_in_gitignore; /* the glob, with MAGIC_GLOB */
};

static void item_free(struct pathspec_item **owner)
{
    AUTO_FREE struct pathspec_item *item = *owner;

    if (!item)
        return;
    free(item->path);
    free(item->dir);
    free(item->glob);
    patterns_clear(&item->as_in_gitignore);
}

void pathspec_clear(struct pathspec *pathspec)
{
    vec_free_items(&pathspec->paths);
    VEC_EACH (struct pathspec_item *, item, &pathspec->globs)
        item_free(&item);
    VEC_EACH (struct pathspec_item *, item, &pathspec->excludes)
        item_free(&item);
    vec_clear(&pathspec->globs);
    vec_clear(&pathspec->excludes);
}

/* Reads ":(WORD,WORD)", and returns what follows. NULL if it is malformed. */
static const char *take_long_magic(const char *argument, unsigned *magic)
{
    const char *end = strchr(argument, ')');
    AUTO_FREE char *words = end ? xstrndup(argument + 2, (size_t)(end - argument) - 2) : NULL;

    for (char *rest = words, *word; (word = strsep(&rest, ","));) {
        size_t i = 0;
        while (i < LENGTH(MAGIC_WORDS) && strcmp(word, MAGIC_WORDS[i]) != 0)
            i++;
        if (i == LENGTH(MAGIC_WORDS))
            return NULL;
        *magic |= 1U << i;
    }
    return end ? end + 1 : NULL;
}

static const char *take_magic(const char *argument, unsigned *magic)
{
    if (starts_with(argument, ":("))
        return take_long_magic(argument, magic);
    if (*argument != ':' || strspn(argument + 1, "!^/") == 0)
        return argument;
    for (argument++; *argument && strchr("!^/", *argument); argument++)
        *magic |= *argument == '/' ? MAGIC_TOP : MAGIC_EXCLUDE;
    return argument + (*argument == ':');
}

/* Returns NULL for a path outside the project. The project may be spelled through a symlink. */
static char *inside_project(const char *project, const char *dir, const char *typed)
{
    /* The path may exist in the view alone, or be a symlink that has changed. */
    AUTO_FREE char *path = path_normalize(dir, typed);

    if (path_is_within(path, project))
        return xstrdup(path_relative(path, project));
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *head = xstrndup(path, (size_t)(end - path));
        AUTO_FREE char *resolved = realpath(head, NULL);
        if (!resolved)
            io_error_note(-errno);
        else if (strcmp(resolved, project) == 0)
            return xstrdup(end + (*end == '/'));
    }
    return NULL;
}

static void split_glob(struct pathspec_item *item, const char *project, const char *dir,
                       const char *typed)
{
    size_t plain = strcspn(typed, "*?[\\");
    const char *slash = memrchr(typed, '/', plain);
    const char *glob = slash ? slash + 1 : typed;
    AUTO_FREE char *head = xstrndup(typed, (size_t)(glob - typed));

    if (!typed[plain] || item->magic & MAGIC_LITERAL)
        return;
    /* If that is outside the project, then the wildcard is in the project's own name. */
    item->dir = inside_project(project, dir, head);
    if (!item->dir)
        return;
    item->glob = xstrdup(glob);
    if (item->magic & MAGIC_GLOB) {
        AUTO_FREE char *anchored = xasprintf("/%s", glob);
        patterns_add(&item->as_in_gitignore, anchored);
    }
}

static int item_parse(const char *project, const char *dir, const char *argument,
                      struct pathspec_item *item)
{
    const char *typed = take_magic(argument, &item->magic);

    if (!typed)
        return fail(
            -EINVAL,
            "'%s' has a prefix that gym does not know; it takes :(exclude), :(top), :(glob) "
            "and :(literal), and ./ before a name that begins with a colon",
            argument);
    /* That is most likely an unset variable, which was to keep something out. */
    if (!*typed && item->magic & MAGIC_EXCLUDE)
        return fail(-EINVAL, "'%s' excludes nothing; put a path behind it", argument);
    if (item->magic & MAGIC_TOP || !path_is_within(dir, project))
        dir = project;
    item->path = inside_project(project, dir, typed);
    if (!item->path)
        return fail(-EINVAL, "%s is outside the project, %s", argument, project);
    split_glob(item, project, dir, typed);
    return 0;
}

static bool item_glob_matches(const struct pathspec_item *item, const char *path)
{
    const char *rest = item->glob ? path_beneath(path, item->dir) : NULL;

    if (!rest || !*rest)
        return false;
    if (item->magic & MAGIC_GLOB)
        return patterns_match_exact(&item->as_in_gitignore, rest, false) == PATTERN_MATCHED;
    return fnmatch(item->glob, rest, 0) == 0;
}

static bool glob_matches_any(const struct pathspec_item *item, const struct strvec *known)
{
    VEC_EACH (const char *, path, known) {
        if (item_glob_matches(item, path))
            return true;
    }
    return false;
}

static bool is_any_within(const struct strvec *known, const char *dir)
{
    if (strvec_has(known, dir))
        return true;
    VEC_EACH (const char *, path, known) {
        if (path_is_within(path, dir))
            return true;
    }
    return false;
}

int pathspec_parse(const char *project, const char *dir, const struct strvec *arguments,
                   const struct strvec *known, struct pathspec *pathspec, const char **unmatched)
{
    VEC_EACH (const char *, argument, arguments) {
        AUTO(item_free) struct pathspec_item *item = xzalloc(sizeof *item);
        int r = item_parse(project, dir, argument, item);
        if (r < 0)
            return r;
        if (item->magic & MAGIC_EXCLUDE) {
            vec_push(&pathspec->excludes, TAKE_PTR(item));
        } else if (is_any_within(known, item->path)) {
            vec_push(&pathspec->paths, TAKE_PTR(item->path));
        } else if (glob_matches_any(item, known)) {
            vec_push(&pathspec->globs, TAKE_PTR(item));
        } else {
            *unmatched = argument;
            return -ENOENT;
        }
    }
    strvec_sort(&pathspec->paths);
    return 0;
}

bool pathspec_includes(const struct pathspec *pathspec, const char *path)
{
    VEC_EACH (const struct pathspec_item *, item, &pathspec->globs) {
        if (item_glob_matches(item, path))
            return true;
    }
    return pathspec->paths.count + pathspec->globs.count == 0 ||
           path_args_match(&pathspec->paths, path);
}

bool pathspec_excludes(const struct pathspec *pathspec, const char *path)
{
    VEC_EACH (const struct pathspec_item *, item, &pathspec->excludes) {
        if (path_is_within(path, item->path) || item_glob_matches(item, path))
            return true;
    }
    return false;
}

size_t pathspec_spelled_length(const struct pathspec *pathspec, const char *path)
{
    size_t length = strlen(path_args_match(&pathspec->paths, path) ?: "");

    VEC_EACH (const struct pathspec_item *, item, &pathspec->globs) {
        if (item_glob_matches(item, path))
            length = MAX(length, strlen(item->dir));
    }
    return length;
}

static int compare_path(const void *path, const void *item)
{
    return strcmp(path, *(char *const *)item);
}

const char *path_args_match(const struct strvec *paths, const char *path)
{
    if (paths->count == 0)
        return NULL;

    AUTO_FREE char *above = xstrdup(path);
    const char *found = vec_search(paths, above, compare_path);
    while (!found && path_pop(above))
        found = vec_search(paths, above, compare_path);
    return found;
}
