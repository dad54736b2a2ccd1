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

void sensitive_list_beneath(const struct sensitive *sensitive, const char *path,
                            struct strvec *rests)
{
    AUTO_FREE char *component = xasprintf("/%s/", path_basename(path));

    VEC_EACH (const char *, line, &sensitive->lines) {
        if (*line == '!' || !strchr(line, '/'))
            continue;
        AUTO_FREE char *rooted = xasprintf("/%s", line);
        const char *found = strcasestr(rooted, component);
        if (!found)
            continue;
        /* The directories before the first wildcard stand for all that a pattern may match. */
        const char *rest = found + strlen(component);
        AUTO_FREE char *literal = xstrndup(rest, strcspn(rest, "*?[\\"));
        vec_push(rests, rest[strlen(literal)] ? path_dirname(literal) : TAKE_PTR(literal));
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

/*
 * Follows the symlink in the view, one name at a time, as the kernel would. A symlink into .git
 * counts too: what is written through it is git's config or a hook.
 */
static bool leaves_project(const struct review *review, const struct change *link)
{
    AUTO_FREE char *at = xstrdup(link->path);
    AUTO_FREE char *target = xstrdup(link->target);
    AUTO_FREE char *names = NULL;
    char *rest = NULL;

    for (unsigned hops = 0; target; hops++) {
        const char *inside =
            *target == '/' ? path_beneath(target, review->session->project) : target;
        if (!inside || hops == MAX_LINK_HOPS)
            return true;
        replace(&at, *target == '/' ? xstrdup("") : path_dirname(at));
        replace(&names, xasprintf("%s/%s", inside, rest ?: ""));
        replace(&target, NULL);
        for (rest = names; rest && !target;) {
            const char *name = strsep(&rest, "/");
            bool is_up = strcmp(name, "..") == 0;
            if (is_up && !path_pop(at))
                return true;
            if (is_up || !*name || strcmp(name, ".") == 0)
                continue;
            replace(&at, path_join(at, name));
            bool is_link = S_ISLNK(side_mode(review->changeset, SIDE_VIEW, at));
            if (is_link ? side_read_link(review->changeset, SIDE_VIEW, at, &target) < 0
                        : after_store(name) != NULL)
                return true;
        }
    }
    return false;
}

static bool either_side_has(struct changeset *changeset, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);

    return side_mode(changeset, SIDE_VIEW, path) || side_mode(changeset, SIDE_PROJECT, path);
}

/* git takes such a directory for a repository, and obeys its config when a prompt enters it. */
static bool looks_bare(struct changeset *changeset, const char *dir)
{
    AUTO_FREE char *head = path_join(dir, "HEAD");

    return !neither_side_has_file(changeset, head) && either_side_has(changeset, dir, "HEAD") &&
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
        if (sensitive->last_in_bare || !path_pop(dir))
            break;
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
