#include "review/reverts.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "git/index.h"
#include "git/repository.h"
#include "review/committed.h"
#include "review/history.h"
#include "text/lines.h"

#include <string.h>

/* A change to a file that the host may have worked on during the session. */
struct suspect {
    struct change *change;
    char *top;  /* the innermost work tree, so that a submodule answers for its own files; or "" */
    char *name; /* from there */
    char *only_if_new; /* a directory, from there: it is suspect if the repository lacked that */
};

static void suspects_clear(struct vec *suspects)
{
    VEC_EACH (struct suspect *, suspect, suspects) {
        free(suspect->top);
        free(suspect->name);
        free(suspect->only_if_new);
    }
    vec_free_items(suspects);
}

static bool is_removal(const struct change *change)
{
    return !git_mode(change->mode);
}

static bool loses_base(const struct change *change)
{
    mode_t base_mode = change->delta->base.mode;

    return !change->conflict && change->kind != CHANGE_MODE && !change->successor && base_mode &&
           !S_ISDIR(base_mode);
}

/* A deletion keeps no base, nor does a binary file, so the conflict may rest on time stamps alone.
 */
static bool meets_touched_file(const struct change *change)
{
    bool may_lack_base =
        change->kind == CHANGE_DELETED ||
        (change->kind == CHANGE_MODIFIED && change->delta->base.mode == change->host.st_mode &&
         change->delta->base.size == (uint64_t)change->host.st_size);

    return change->conflict == CONFLICT_HOST_CHANGED && may_lack_base && !change->successor &&
           same_type(change->delta->base.mode, change->host.st_mode) &&
           git_mode(change->host.st_mode);
}

/* NULL unless `path`, in the project, lies beneath `top`. */
static char *name_from(const char *top, const char *project, const char *path)
{
    AUTO_FREE char *full = path_join(project, path);
    const char *rest = *top ? path_beneath(full, top) : NULL;

    return rest && *rest ? xstrdup(rest) : NULL;
}

static void add_suspect(const char *project, struct change *change, const char *only_if_new,
                        struct vec *suspects)
{
    AUTO_FREE char *path = path_join(project, change->path);
    AUTO_FREE char *dir = path_parent(path);
    AUTO_FREE char *top = work_tree_around(dir) ?: xstrdup("");
    char *new_dir = only_if_new ? name_from(top, project, only_if_new) : NULL;

    if (only_if_new && !new_dir)
        return;
    struct suspect *suspect = xzalloc(sizeof *suspect);
    *suspect = (struct suspect){.change = change, .only_if_new = new_dir};
    suspect->name = name_from(top, project, change->path);
    suspect->top = TAKE_PTR(top);
    vec_push(suspects, suspect);
}

static void find_suspects(const struct review *review, struct vec *suspects)
{
    AUTO_HISTORY struct history history = {.session = review->session};
    const char *project = review->session->project;

    VEC_EACH (struct change *, change, &review->changes) {
        if (meets_touched_file(change))
            add_suspect(project, change, NULL, suspects);
        if (!loses_base(change))
            continue;
        const struct moves *moves =
            history_moves_above(&history, review->snapshot->project_fd, change->path);
        if (moves->certain || history_blames_host(&history, &change->delta->base))
            add_suspect(project, change, NULL, suspects);
        else if (moves->possible && is_removal(change))
            add_suspect(project, change, moves->possible, suspects);
    }
}

static int hash_versions(const struct review *review, const struct vec *suspects,
                         enum version version, struct vec *ids)
{
    const struct suspect *first = suspects->items[0];
    AUTO_VEC struct vec changes = {0};

    VEC_EACH (const struct suspect *, suspect, suspects)
        vec_push(&changes, suspect->change);
    return committed_ids(review, first->top, &changes, version, ids);
}

static bool has_id(const struct vec *ids, size_t index, const char *id)
{
    for (size_t i = 0; i < IDS_PER_VERSION; i++) {
        if (strcmp(vec_at(ids, index * IDS_PER_VERSION + i) ?: "", id) == 0)
            return true;
    }
    return false;
}

static void list_names(const struct vec *suspects, struct vec *names)
{
    VEC_EACH (const struct suspect *, suspect, suspects)
        vec_push(names, suspect->name);
}

/* The host's work that the session saw. With a blend, the host has moved on from that since. */
static enum version version_seen(const struct change *change)
{
    return change->blend ? VERSION_BASE : VERSION_HOST;
}

/* Of suspects that `start` has with their mode, appends those whose `version` differs from it. */
static void keep_differing(const struct review *review, const struct tree *start,
                           const struct vec *tracked, enum version version, struct vec *worked_on)
{
    AUTO_VEC struct vec suspects = {0};
    AUTO_STRINGS struct vec ids = {0};

    VEC_EACH (struct suspect *, suspect, tracked) {
        if (version_seen(suspect->change) == version)
            vec_push(&suspects, suspect);
    }
    if (suspects.count > 0)
        hash_versions(review, &suspects, version, &ids);
    for (size_t i = 0; i < suspects.count; i++) {
        struct suspect *suspect = suspects.items[i];
        if (has_id(&ids, i, tree_find(start, suspect->name)->id)) {
            suspect->change->conflict = CONFLICT_NONE;
            suspect->change->host_is_base = version == VERSION_HOST;
        } else {
            vec_push(worked_on, suspect);
        }
    }
}

/* Appends the suspects in which the host has something that it lacked when the session began. */
static void keep_worked_on(const struct review *review, const char *top, const struct vec *suspects,
                           struct vec *worked_on)
{
    AUTO_TREE struct tree start = {0};
    AUTO_VEC struct vec tracked = {0};

    if (*top) {
        AUTO_VEC struct vec names = {0};
        list_names(suspects, &names);
        tree_at_start(top, review->session, &names, &start);
    }
    VEC_EACH (struct suspect *, suspect, suspects) {
        const struct tree_entry *entry = tree_find(&start, suspect->name);
        if (suspect->only_if_new && tree_find(&start, suspect->only_if_new))
            continue;
        const struct change *change = suspect->change;
        mode_t mode = change->blend ? change->delta->base.mode : change->host.st_mode;
        bool same_mode = entry && entry->mode == git_mode(mode);
        vec_push(same_mode ? &tracked : worked_on, suspect);
    }
    keep_differing(review, &start, &tracked, VERSION_HOST, worked_on);
    keep_differing(review, &start, &tracked, VERSION_BASE, worked_on);
}

/* If git cannot tell, they may all be reverts. */
static void flag_restored(const struct review *review, const char *top, const struct vec *suspects)
{
    AUTO_FREE bool *known = xzalloc(suspects->count * IDS_PER_VERSION * sizeof *known);
    AUTO_STRINGS struct vec ids = {0};
    int r = hash_versions(review, suspects, VERSION_VIEW, &ids);

    if (r == 0)
        r = committed_knows(top, &ids, known);
    for (size_t i = 0; i < suspects->count * IDS_PER_VERSION; i++) {
        const struct suspect *suspect = suspects->items[i / IDS_PER_VERSION];
        if (r < 0 || known[i])
            suspect->change->conflict = CONFLICT_REVERTS;
    }
}

/* What became of the host's edit of `before`. All zeros unless the host's file is text. */
static struct line_fates trace(const struct review *review, const struct change *change,
                               const struct buf *before)
{
    AUTO_BUF struct buf host = {0};
    AUTO_BUF struct buf view = {0};

    if (!S_ISREG(change->host.st_mode) ||
        content_read(review->snapshot, change, version_seen(change), MAX_TEXT_SIZE, &host) < 0 ||
        looks_binary(host.data, host.length) ||
        content_read(review->snapshot, change, VERSION_VIEW, MAX_TEXT_SIZE, &view) < 0)
        return (struct line_fates){0};
    return lines_trace(before, &host, &view);
}

/* To edit some of the host's lines is to build on them. */
static enum conflict judge_lines(const struct review *review, const struct change *change,
                                 const struct buf *committed)
{
    struct line_fates fates = trace(review, change, committed);
    bool undone =
        fates.added ? fates.dropped > fates.added / 2 : fates.restored > fates.removed / 2;

    return undone ? CONFLICT_REVERTS : CONFLICT_NONE;
}

/* Only the filter could tell which lines are the host's edit, so all of them must stay. */
static enum conflict judge_filtered(const struct review *review, const struct change *change)
{
    struct line_fates fates = trace(review, change, &(struct buf){0});

    return fates.added > 0 && fates.dropped == 0 ? CONFLICT_NONE : CONFLICT_FILTERED;
}

static void flag_dropped_lines(const struct review *review, const char *top,
                               const struct vec *suspects)
{
    AUTO_FREE struct buf *blobs = xzalloc(suspects->count * sizeof *blobs);
    AUTO_FREE bool *filtered = xzalloc(suspects->count * sizeof *filtered);
    AUTO_TREE struct tree head = {0};
    AUTO_VEC struct vec names = {0};
    AUTO_STRINGS struct vec ids = {0};

    list_names(suspects, &names);
    int r = tree_of_head(top, &names, &head);
    VEC_EACH (const char *, name, &names) {
        const struct tree_entry *entry = tree_find(&head, name);
        bool is_text = entry && S_ISREG(entry->mode) && entry->size <= MAX_TEXT_SIZE;
        vec_push(&ids, xstrdup(is_text ? entry->id : ""));
    }
    bool failed = r < 0 || committed_read(top, &ids, blobs) < 0 ||
                  committed_is_filtered(top, &names, filtered) < 0;
    for (size_t i = 0; i < suspects->count; i++) {
        struct change *change = ((struct suspect *)suspects->items[i])->change;
        const struct tree_entry *entry = tree_find(&head, names.items[i]);
        if (failed)
            change->conflict = CONFLICT_REVERTS;
        else if (filtered[i] && entry && S_ISREG(entry->mode) && entry->size > 0)
            change->conflict = judge_filtered(review, change);
        else
            change->conflict = judge_lines(review, change, &blobs[i]);
        buf_clear(&blobs[i]);
    }
}

static void flag_in_repository(const struct review *review, const struct vec *suspects)
{
    const char *top = ((const struct suspect *)suspects->items[0])->top;
    AUTO_VEC struct vec worked_on = {0};
    AUTO_VEC struct vec rewritten = {0};
    AUTO_VEC struct vec edited = {0};

    keep_worked_on(review, top, suspects, &worked_on);
    VEC_EACH (struct suspect *, suspect, &worked_on) {
        if (is_removal(suspect->change))
            suspect->change->conflict = suspect->change->conflict ?: CONFLICT_REVERTS;
        else if (*top && !suspect->change->conflict)
            vec_push(&rewritten, suspect);
    }
    if (rewritten.count > 0)
        flag_restored(review, top, &rewritten);
    /* What git ignores is mostly built, and each build replaces all of it. */
    VEC_EACH (struct suspect *, suspect, &rewritten) {
        if (!suspect->change->conflict && suspect->change->group != GROUP_IGNORED)
            vec_push(&edited, suspect);
    }
    if (edited.count > 0)
        flag_dropped_lines(review, top, &edited);
}

static int compare_tops(const void *a, const void *b)
{
    return strcmp((*(struct suspect *const *)a)->top, (*(struct suspect *const *)b)->top);
}

void reverts_flag(struct review *review)
{
    AUTO(suspects_clear) struct vec suspects = {0};
    AUTO_VEC struct vec together = {0};

    find_suspects(review, &suspects);
    vec_sort(&suspects, compare_tops);
    for (size_t i = 0; i < suspects.count; i++) {
        vec_push(&together, suspects.items[i]);
        if (i + 1 < suspects.count && compare_tops(suspects.items + i, suspects.items + i + 1) == 0)
            continue;
        flag_in_repository(review, &together);
        vec_clear(&together);
    }
}
