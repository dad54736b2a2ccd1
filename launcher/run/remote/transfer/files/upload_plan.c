#include "run/remote/transfer/files/upload_plan.h"

#include "lib/alloc.h"
#include "run/remote/transfer/files/listing.h"

#define OR_EXIT " || exit"

static char *staged_path(const char *staging, const struct record *record)
{
    return xasprintf("%s/" STAGED_FILES "/%s", staging, record->path);
}

/* Marks each path that a step changes, and those above it. */
static void mark_involved(struct records *records, const struct plan_step_vec *steps)
{
    VEC_EACH (struct record *, record, &records->all)
        record->is_marked = false;
    VEC_EACH (const struct plan_step *, step, steps) {
        for (struct record *record = step->record; record && !record->is_marked;
             record = record->parent)
            record->is_marked = true;
    }
}

/* A path in a directory that is not there needs no look. */
static void add_check(const struct records *records, struct buf *script, struct buf *expected)
{
    AUTO_OWNED struct strvec paths = {0};

    VEC_EACH (const struct record *, record, &records->all) {
        if (!record->is_marked || !record->parent || !listing_enters(record->parent))
            continue;
        vec_push(&paths, xstrdup(record->path));
        if (record->listed.mode)
            listing_format(record, expected);
    }
    buf_add_line(script, "{ :");
    text_add_command(script, "look", &paths, "");
    buf_printf(script, "} | describe | cmp -s - \"$staging/expected\" || exit %d\n",
               STATUS_CHANGED);
}

static void add_touches(const char *staging, const struct plan_step_vec *steps, struct buf *script)
{
    AUTO_OWNED struct strvec paths = {0};

    VEC_EACH (const struct plan_step *, step, steps) {
        if (step->is_touched)
            vec_push(&paths, staged_path(staging, step->record));
    }
    if (paths.count == 0) {
        buf_add_line(script, "echo");
        return;
    }
    buf_add_line(script, "touch \"$staging/expected\"");
    text_add_command(script, "touch -r \"$staging/expected\"", &paths, OR_EXIT);
    buf_add_string(script, "look");
    text_add_path(script, paths.items[0]);
    buf_add_line(script, " | describe");
}

static void add_read_only_chmod(const struct records *records, const char *words,
                                struct buf *script)
{
    AUTO_OWNED struct strvec paths = {0};

    VEC_EACH (const struct record *, record, &records->all) {
        if (record->is_marked && S_ISDIR(record->listed.mode) && !(record->listed.mode & S_IWUSR))
            vec_push(&paths, xstrdup(record->path));
    }
    text_add_command(script, words, &paths, "");
}

static bool is_removed(const struct plan_step *step)
{
    uint32_t listed = step->record->listed.mode;

    return listed && (!step->version.mode || S_ISDIR(listed) != S_ISDIR(step->version.mode));
}

/*
 * A directory goes with the folders in it that stayed remote. If a remote process has put anything
 * else there, it stays, and comes back with that.
 */
static void add_removals(const struct records *records, const struct plan_step_vec *steps,
                         struct buf *script)
{
    AUTO_OWNED struct strvec files = {0};
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_OWNED struct strvec trees = {0};
    AUTO_OWNED struct strvec sorted_dirs = {0};

    for (size_t i = steps->count; i-- > 0;) {
        const struct record *record = steps->items[i]->record;
        struct strvec *list = S_ISDIR(record->listed.mode) ? &dirs : &files;
        if (is_removed(steps->items[i]))
            vec_push(record->stays_remote ? &trees : list, xstrdup(record->path));
    }
    strvec_push_copies(&sorted_dirs, &dirs);
    strvec_sort(&sorted_dirs);
    VEC_EACH (const struct record *, record, &records->all) {
        if ((record->stays_remote || record->listed.mode == MODE_REPOSITORY) &&
            strvec_has(&sorted_dirs, record->parent->path))
            vec_push(&trees, xstrdup(record->path));
    }
    text_add_command(script, "rm -f", &files, OR_EXIT);
    text_add_command(script, "rm -rf", &trees, "");
    text_add_command(script, "rmdir", &dirs, " 2>/dev/null");
}

static int compare_parents(const void *a, const void *b)
{
    return strcmp((*(const struct plan_step *const *)a)->record->parent->path,
                  (*(const struct plan_step *const *)b)->record->parent->path);
}

/* A new directory moves as a whole, and the rest with one command for each directory. */
static void add_moves(const char *staging, const struct plan_step_vec *steps, struct buf *script)
{
    AUTO_VEC struct plan_step_vec moved = {0};

    VEC_EACH (struct plan_step *, step, steps) {
        if (step->is_staged && listing_enters(step->record->parent))
            vec_push(&moved, step);
    }
    vec_sort(&moved, compare_parents);
    for (size_t i = 0; i < moved.count;) {
        const struct record *dir = moved.items[i]->record->parent;
        AUTO_OWNED struct strvec paths = {0};
        AUTO_BUF struct buf tail = {0};
        while (i < moved.count && moved.items[i]->record->parent == dir)
            vec_push(&paths, staged_path(staging, moved.items[i++]->record));
        text_add_path(&tail, dir->path);
        buf_add_string(&tail, "/" OR_EXIT);
        text_add_command(script, "mv -f", &paths, tail.data);
    }
}

static bool needs_chmod(const struct plan_step *step)
{
    return S_ISDIR(step->version.mode) &&
           (!step->is_staged || (step->version.mode & S_IRWXU) != S_IRWXU);
}

static void add_dir_modes(const struct plan_step_vec *steps, struct buf *script)
{
    for (size_t i = steps->count; i-- > 0;) {
        if (!needs_chmod(steps->items[i]))
            continue;
        buf_printf(script, "chmod %o", steps->items[i]->version.mode & PERMISSIONS);
        text_add_path(script, steps->items[i]->record->path);
        buf_add_line(script, OR_EXIT);
    }
}

void plan_write(struct transfer *transfer, const char *staging, const struct plan_step_vec *steps,
                struct buf *script, struct buf *expected)
{
    struct records *records = &transfer->records;

    mark_involved(records, steps);
    buf_add_line(script, "plan() {");
    add_check(records, script, expected);
    add_touches(staging, steps, script);
    add_read_only_chmod(records, "chmod u+w", script);
    add_removals(records, steps, script);
    add_moves(staging, steps, script);
    add_read_only_chmod(records, "protect", script);
    add_dir_modes(steps, script);
    buf_add_line(script, "}\nplan");
}
