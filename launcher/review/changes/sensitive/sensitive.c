#include "review/changes/sensitive/sensitive.h"
#include "review/changes/vcs/unsaved_work.h"

#include "config/settings.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/changes/select.h"

#include <ctype.h>
#include <string.h>

int sensitive_init(struct sensitive *sensitive, const struct review *review)
{
    const struct session *session = review->session;
    AUTO_SETTINGS struct settings settings = {0};
    int r = settings_load(session->project, &(struct settings_flags){0}, &settings);

    *sensitive = (struct sensitive){.review = review};
    strvec_push_copies(&sensitive->lines, &settings.sensitive);
    strvec_push_copies(&sensitive->lines, &session->patterns[PATTERNS_SENSITIVE]);
    patterns_add_all(&sensitive->patterns, &sensitive->lines);
    return r;
}

void sensitive_clear(struct sensitive *sensitive)
{
    vec_free_items(&sensitive->lines);
    patterns_clear(&sensitive->patterns);
    vec_free_items(&sensitive->targets);
    free(sensitive->last_dir);
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

bool sensitive_has_name(const struct sensitive *sensitive, const char *path, bool is_dir)
{
    AUTO_FREE char *lower = xstrdup(path);

    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return patterns_match(&sensitive->patterns, path, is_dir) ||
           (strcmp(lower, path) != 0 && patterns_match(&sensitive->patterns, lower, is_dir));
}

/* Returns the directories before a pattern's first wildcard, which stand for all it may match. */
static char *literal_start(const char *pattern)
{
    AUTO_FREE char *start = xstrndup(pattern, strcspn(pattern, "*?[\\"));

    return pattern[strlen(start)] ? path_dirname(start) : TAKE_PTR(start);
}

void sensitive_list_beneath(const struct sensitive *sensitive, const char *path,
                            struct strvec *rests)
{
    AUTO_FREE char *component = xasprintf("/%s/", path_basename(path));

    VEC_EACH (const char *, line, &sensitive->lines) {
        if (*line == '!' || !strchr(line, '/'))
            continue;
        AUTO_FREE char *rooted = xasprintf("/%s", line);
        const char *found = strcasestr(rooted, component);
        if (found)
            vec_push(rests, literal_start(found + strlen(component)));
    }
}

bool sensitive_at_or_beneath(const struct sensitive *sensitive, const char *path)
{
    AUTO_OWNED struct strvec rests = {0};

    sensitive_list_beneath(sensitive, path, &rests);
    return rests.count > 0 || sensitive_has_name(sensitive, path, true);
}

/* A symlink named .github brings workflows along, although their own paths match nothing. */
static bool leads_to_pattern(const struct sensitive *sensitive, const char *path)
{
    VEC_EACH (const char *, target, &sensitive->targets) {
        if (path_is_within(target, path))
            return true;
    }
    return sensitive_at_or_beneath(sensitive, path);
}

/* A walk along a path in the view, one name at a time, as the kernel would take it. */
struct link_walk {
    char *at;
    char *rest;
    unsigned hops;
};

static void walk_clear(struct link_walk *walk)
{
    free(walk->at);
    free(walk->rest);
}

/* Goes on with the target of the symlink that the walk is at. Returns false if that is outside. */
static bool walk_follow(struct link_walk *walk, const char *target, const char *project)
{
    bool absolute = *target == '/';

    if (++walk->hops > MAX_LINK_HOPS || (absolute && !path_is_within(target, project)))
        return false;
    replace(&walk->at, absolute ? xstrdup("") : path_dirname(walk->at));
    replace(&walk->rest, xasprintf("%s/%s", target + (absolute ? strlen(project) : 0), walk->rest));
    return true;
}

static bool walk_step(struct link_walk *walk, const struct review *review)
{
    size_t length = strcspn(walk->rest, "/");
    AUTO_FREE char *name = xstrndup(walk->rest, length);
    AUTO_FREE char *target = NULL;

    replace(&walk->rest, xstrdup(walk->rest + length + (walk->rest[length] == '/')));
    if (strcmp(name, "..") == 0) {
        bool at_root = !*walk->at;
        replace(&walk->at, path_dirname(walk->at));
        return !at_root;
    }
    if (!*name || strcmp(name, ".") == 0)
        return true;
    replace(&walk->at, path_join(walk->at, name));
    if (!S_ISLNK(side_mode(review->changeset, SIDE_VIEW, walk->at)))
        return !after_store(name);
    return side_read_link(review->changeset, SIDE_VIEW, walk->at, &target) == 0 &&
           walk_follow(walk, target, review->session->project);
}

/* A symlink into .git counts too: what is written through it is git's config or a hook. */
static bool leaves_project(const struct review *review, const struct change *link)
{
    AUTO(walk_clear) struct link_walk walk = {.at = xstrdup(link->path), .rest = xstrdup("")};
    bool inside = walk_follow(&walk, link->target, review->session->project);

    while (inside && *walk.rest)
        inside = walk_step(&walk, review);
    return !inside;
}

static bool either_side_has(struct changeset *changeset, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);

    return side_mode(changeset, SIDE_VIEW, path) || side_mode(changeset, SIDE_PROJECT, path);
}

/* git takes such a directory for a repository, and obeys its config when a prompt enters it. */
static bool looks_bare(struct changeset *changeset, const char *dir)
{
    return either_side_has(changeset, dir, "HEAD") &&
           (either_side_has(changeset, dir, "commondir") ||
            (either_side_has(changeset, dir, "objects") &&
             either_side_has(changeset, dir, "refs")));
}

static bool in_bare_repository(struct sensitive *sensitive, const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);
    /* If the last directory is in no bare repository, then neither is any above it. */
    AUTO_FREE char *known_not_bare = sensitive->last_in_bare ? NULL : TAKE_PTR(sensitive->last_dir);

    replace(&sensitive->last_dir, xstrdup(dir));
    sensitive->last_in_bare = false;
    while (!known_not_bare || !path_is_within(known_not_bare, dir)) {
        sensitive->last_in_bare = looks_bare(sensitive->review->changeset, dir);
        if (sensitive->last_in_bare || !*dir)
            break;
        replace(&dir, path_dirname(dir));
    }
    return sensitive->last_in_bare;
}

bool sensitive_match(struct sensitive *sensitive, const struct change *change)
{
    bool is_link = S_ISLNK(change->mode);
    bool as_dir = is_link || S_ISDIR(change->mode) || S_ISDIR(change->touched->base.mode);

    if (path_args_match(&sensitive->targets, change->path))
        return true;
    if (change->group == GROUP_IGNORED && sensitive_in_dependencies(sensitive, change->path))
        return false;
    if (sensitive_has_name(sensitive, change->path, as_dir))
        return true;
    if (S_ISREG(change->mode) && change->mode & (S_ISUID | S_ISGID))
        return true;
    if (is_link &&
        (leads_to_pattern(sensitive, change->path) || leaves_project(sensitive->review, change)))
        return true;
    return in_bare_repository(sensitive, change->path);
}

bool sensitive_in_dependencies(const struct sensitive *sensitive, const char *path)
{
    AUTO_FREE char *dir = xstrdup(path);

    for (char *slash = strchr(dir, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        /* The packages in a directory such as .opencode are loaded unasked, like the rest. */
        if (is_dependency_dir(path_basename(dir)))
            return !sensitive_has_name(sensitive, dir, true);
        *slash = '/';
    }
    return false;
}
