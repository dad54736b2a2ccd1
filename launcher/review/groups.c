#include "review/groups.h"

#include "base/alloc.h"
#include "git/ignore.h"
#include "review/reach.h"
#include "review/side.h"

#include <string.h>
#include <sys/param.h>

static void mark_ignored(struct review *review, const struct repository *repository,
                         rules_reader *reader)
{
    AUTO_IGNORE struct ignore ignore;

    ignore_start(&ignore, reader, review->snapshot, repository);
    VEC_EACH (struct change *, change, &review->changes) {
        mode_t mode = change->mode ? change->mode : change->delta->base.mode;
        size_t top = ignore_match(&ignore, change->path, S_ISDIR(mode));
        if (top > 0) {
            change->group = GROUP_IGNORED;
            change->ignored_top = change->ignored_top ? MIN(top, change->ignored_top) : top;
        }
    }
}

static void list_ignored_tops(const struct review *review, struct vec *tops)
{
    const char *last = "";

    VEC_EACH (const struct change *, change, &review->changes) {
        size_t top = change->ignored_top;
        if (top == 0 || (top == strlen(last) && strncmp(last, change->path, top) == 0))
            continue;
        vec_push(tops, xstrndup(change->path, top));
        last = tops->items[tops->count - 1];
    }
}

static void mark_source(struct change *change)
{
    if (change && change->group == GROUP_IGNORED)
        change->group = GROUP_SOURCE;
}

static void unmark_tracked(struct review *review)
{
    AUTO_STRINGS struct vec tops = {0};
    AUTO_STRINGS struct vec tracked = {0};

    list_ignored_tops(review, &tops);
    if (tops.count == 0)
        return;
    /* If git will not say, any file that the project had may be tracked. */
    bool unknown = repository_tracked(review->session->project, &tops, &tracked) < 0;
    VEC_EACH (struct change *, change, &review->changes) {
        if (unknown && change->delta->base.mode)
            mark_source(change);
    }
    VEC_EACH (const char *, path, &tracked)
        mark_source(change_find(&review->changes, path));
}

static void mark_sensitive(struct review *review, const struct vec *patterns,
                           const struct repository *repository)
{
    AUTO_SENSITIVE struct sensitive sensitive;

    sensitive_start(&sensitive, review, patterns);
    reach_find(&sensitive, repository);
    VEC_EACH (struct change *, change, &review->changes) {
        if (sensitive_match(&sensitive, change))
            change->group = GROUP_SENSITIVE;
    }
}

/* A file that moves into or out of sight is one change, and it is in sight. */
static void unmark_renamed(struct review *review)
{
    VEC_EACH (struct change *, change, &review->changes) {
        if (change_listed_group(change) != GROUP_IGNORED)
            mark_source(change);
    }
}

int groups_assign(struct review *review)
{
    AUTO_SETTINGS struct settings settings = {0};
    AUTO_REPOSITORY struct repository repository = {0};
    AUTO_VEC struct vec sensitive = {0};
    int r = settings_load(review->session->project, &(struct settings_flags){0}, &settings);

    if (r < 0)
        return r;
    repository_survey(review->session->project, &repository);
    mark_ignored(review, &repository, side_read_host);
    mark_ignored(review, &repository, side_read_view);
    if (repository.top)
        unmark_tracked(review);
    /* Those that the session was started with, such as by --config, and those of today. */
    VEC_EACH (char *, line, &settings.sensitive)
        vec_push(&sensitive, line);
    VEC_EACH (char *, line, &review->session->patterns[PATTERNS_SENSITIVE])
        vec_push(&sensitive, line);
    mark_sensitive(review, &sensitive, &repository);
    unmark_renamed(review);
    return 0;
}
