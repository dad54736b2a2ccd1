#include "review/merge/project_to_session.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "overlay/update/update.h"
#include "review/changes/conflicts/content_merge.h"
#include "review/changes/conflicts/markers.h"
#include "review/changes/conflicts/resolve.h"

#include <string.h>
#include <sys/param.h>

/* In the session's directory, where its daemon can read the texts. */
static const char DIR_NAME[] = "incoming";

enum {
    QUIET_MS = 300
};

/* A pinned view keeps its names, since the files that refer to them stay as they were. */
static const char *new_name(const struct changeset *changeset, const struct change *change)
{
    return changeset->overlay->pin ? NULL : change->moved_to;
}

static bool has_incoming(const struct changeset *changeset, const struct change *change)
{
    return !change_listed_conflict(change) && change->mode &&
           (new_name(changeset, change) || (change->merged_text && change->merged_text->mode));
}

void incoming_find(struct review *review, const struct change_filter *filter,
                   struct incoming_vec *files)
{
    AUTO_OWNED struct incoming_vec selected = {0};

    select_for_diff(review, filter);
    VEC_EACH (struct change *, change, &review->changes) {
        if (change->selection != SELECT_MERGE)
            continue;
        if (change->touched->is_cut_short || markers_are_left(review->changeset, change)) {
            change->selection = change_old_end(change)->selection = SELECT_WITHHELD;
            continue;
        }
        vec_push(&selected,
                 NEW(struct incoming, change, .contested = change_contested_end(change)));
    }
    resolve_conflicts(review, STRATEGY_MARKERS);
    VEC_EACH (const struct incoming *, file, &selected) {
        if (!has_incoming(review->changeset, file->change))
            continue;
        vec_push(files,
                 NEW(struct incoming, file->change, file->contested,
                     .path = new_name(review->changeset, file->change) ?: file->change->path));
    }
    VEC_EACH (struct change *, change, &review->rewritten_same) {
        if (S_ISREG(change->mode) && S_ISREG(change->touched->base.mode) &&
            pathspec_includes(&filter->pathspec, change->path) &&
            !pathspec_excludes(&filter->pathspec, change->path))
            vec_push(files,
                     NEW(struct incoming, change, change, change->path, .is_unchanged = true));
    }
}

struct request_maker {
    struct changeset *changeset;
    int dir_fd;
    struct strvec names;
    struct buf bring; /* of struct update_step */
    struct buf give_up;
};

static void request_maker_clear(struct request_maker *maker)
{
    close_fd(&maker->dir_fd);
    vec_free_items(&maker->names);
    buf_clear(&maker->bring);
    buf_clear(&maker->give_up);
}

/* Saves `bytes`, or else a version of the change, and sets `file` to its path in the session. */
static int save(struct request_maker *maker, const struct change *change, enum version version,
                const struct buf *bytes, const char **file)
{
    char *path = xasprintf("%s/%zu", DIR_NAME, maker->names.count);

    vec_push(&maker->names, path);
    AUTO_CLOSE int fd = content_save(maker->dir_fd, strchr(path, '/') + 1, maker->changeset, change,
                                     version, bytes);
    *file = path;
    return MIN(fd, 0);
}

static int save_texts(struct request_maker *maker, const struct incoming *file,
                      struct update_step *step)
{
    const struct change *change = file->change;
    const struct merged_text *text = change->merged_text;
    AUTO_BUF struct buf project = {0};
    int r = 0;

    if (content_merge_read_text(maker->changeset, file->contested, VERSION_PROJECT, &project))
        r = save(maker, change, VERSION_PROJECT, &project, &step->base_file);
    if (r == 0 && text) {
        step->version.mode = text->mode;
        step->has_markers = text->has_markers;
        return save(maker, change, VERSION_VIEW, &text->result, &step->version.file)
                   ?: save(maker, change, VERSION_VIEW, &text->session_text,
                           &step->old_version.file);
    }
    /* A file that only has a new mode needs the bytes of its original, which has moved. */
    if (r == 0 && content_is_untouched(change)) {
        step->version.mode = change->mode;
        return save(maker, change, VERSION_PROJECT, NULL, &step->version.file);
    }
    return r;
}

/* A base with an edit that the new text lacks would turn that into a change of the session's. */
static bool project_is_as_reviewed(struct changeset *changeset, const struct change *change)
{
    struct stat_data reviewed = stat_data_of(&change->project);
    struct stat now;

    return S_ISDIR(change->mode) ||
           (project_stat(changeset->project_fd, change_project_path(change), &now) == 0 &&
            stat_data_matches(&reviewed, &now));
}

static int add_step(struct request_maker *maker, const struct incoming *file)
{
    const struct change *change = file->change;
    struct update_step step = {.path = change->path};

    if (file->is_unchanged) {
        step.version.mode = change->mode;
        int r = save(maker, change, VERSION_BASE, NULL, &step.version.file);
        buf_add(&maker->give_up, &step, r == 0 ? sizeof step : 0);
        return r == -ENODATA ? 0 : r;
    }
    step.from = file->contested == change ? NULL : file->contested->path;
    step.moved_to = new_name(maker->changeset, change);
    step.entry = stat_data_of(&file->contested->project);
    step.old_version.mode = change->mode;
    int r = save_texts(maker, file, &step);
    if (r == 0 && project_is_as_reviewed(maker->changeset, file->contested))
        buf_add(&maker->bring, &step, sizeof step);
    return r;
}

/*
 * A program that is in the middle of writing a file would write the rest to one that has been
 * replaced. If it writes during this wait, the session finds that the file has changed.
 */
static void wait_for_writers(const struct incoming_vec *files)
{
    struct timespec now;
    long wait_ms = 0;

    clock_gettime(CLOCK_REALTIME, &now);
    VEC_EACH (const struct incoming *, file, files) {
        struct timespec written = file->change->touched->now.st_ctim;
        long age_ms =
            (now.tv_sec - written.tv_sec) * 1000 + (now.tv_nsec - written.tv_nsec) / 1000000;
        wait_ms = MAX(wait_ms, QUIET_MS - MAX(age_ms, 0));
    }
    usleep((useconds_t)wait_ms * 1000);
}

static int send_steps(struct session *session, enum update_op op, const struct buf *steps)
{
    size_t count = steps->length / sizeof(struct update_step);

    return count > 0 ? session_update(session, op, (void *)steps->data, count) : 0;
}

static int save_and_send(const struct review *review, const struct incoming_vec *files)
{
    struct session *session = review->session;
    AUTO(request_maker_clear)
    struct request_maker maker = {review->changeset,
                                  .dir_fd = make_and_open_dir(session->dir_fd, DIR_NAME)};
    int r = MIN(maker.dir_fd, 0);

    for (size_t i = 0; r == 0 && i < files->count; i++)
        r = add_step(&maker, files->items[i]);
    if (r < 0)
        return fail_errno(r, "cannot write the project's edits to %s", session->dir);
    r = review_check(review);
    if (r < 0)
        return r;
    if (!review->is_final)
        wait_for_writers(files);
    return send_steps(session, UPDATE_BRING_EDITS, &maker.bring)
               ?: send_steps(session, UPDATE_TAKE_PROJECT, &maker.give_up);
}

int incoming_apply(const struct review *review, const struct incoming_vec *files)
{
    remove_tree(review->session->dir_fd, DIR_NAME); /* what a killed update has left */
    int r = save_and_send(review, files);
    remove_tree(review->session->dir_fd, DIR_NAME);
    return r;
}
