/* Tells from the log alone which files each checkpoint has added, changed, renamed or deleted. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

DEFINE_VEC(step_side_vec, struct step_side);

/* The files that have left the view at one checkpoint, and those that have come. */
struct sides {
    struct step_side_vec old;
    struct step_side_vec new;
    struct table *state; /* the one before, but with the directories of the one after */
};

static void sides_clear(struct sides *sides)
{
    vec_free_items(&sides->old);
    vec_free_items(&sides->new);
}

static bool hides_file(const struct entry *entry)
{
    return !entry_is_plain(entry) && entry->mask.was.mode && !S_ISDIR(entry->mask.was.mode);
}

static bool has_own_file(const struct entry *entry)
{
    return !entry_is_plain(entry) && entry->mode && !S_ISDIR(entry->mode);
}

/* Adds what `entry` has and `other` lacks: a file of its own, or a mask on the project's. */
static void add_sides(const struct entry *entry, const struct entry *other,
                      struct step_side_vec *own, struct step_side_vec *hidden)
{
    if (has_own_file(entry) && !entry_same_dentry(entry, other))
        vec_push(own, NEW(struct step_side, entry->path, entry->mode, entry,
                          .origin = entry->origin, .version = entry->version));
    if (hides_file(entry) && !hides_file(other))
        vec_push(hidden, NEW(struct step_side, entry->path, entry->mask.was.mode, entry,
                             .origin = entry->path));
}

static bool is_newly_renamed_dir(const struct table *state, const struct entry *entry)
{
    return S_ISDIR(entry->mode) && entry->origin &&
           strcmp(path_basename(entry->origin), path_basename(entry->path)) != 0 &&
           !entry_same_dentry(entry, state_find(state, entry->path));
}

enum pairing {
    BY_PATH,
    BY_VERSION,
    BY_ORIGIN,
    BY_PLACE, /* the project path that a file stands in front of, in a renamed directory too */
    PAIRINGS,
};

static char *place_of(const struct step_side *side, const struct table *dirs)
{
    AUTO_FREE char *parent = path_dirname(side->path);
    const struct entry *dir = state_find(dirs, parent);

    if (side->origin)
        return xstrdup(side->origin);
    return dir && dir->origin ? path_join(dir->origin, path_basename(side->path)) : NULL;
}

static char *key_of(const struct step_side *side, enum pairing pairing, const struct table *dirs)
{
    if (side->is_paired)
        return NULL;
    if (pairing == BY_PLACE)
        return place_of(side, dirs);
    if (pairing == BY_VERSION)
        return side->version.id ? xstrdup(saved_version_name(side->version.id).text) : NULL;
    const char *key = pairing == BY_PATH ? side->path : side->origin;
    return key ? xstrdup(key) : NULL;
}

static void pair_by(const struct sides *sides, enum pairing pairing, struct file_step_vec *steps)
{
    AUTO(strmap_clear) struct strmap places = {0};

    VEC_EACH (const struct step_side *, old, &sides->old) {
        AUTO_FREE char *key = key_of(old, pairing, sides->state);
        if (key && !strmap_find(&places, key))
            strmap_add(&places, key)->number = (int)old_at;
    }
    VEC_EACH (struct step_side *, new, &sides->new) {
        AUTO_FREE char *key = key_of(new, pairing, sides->state);
        const struct strmap_entry *place = key ? strmap_find(&places, key) : NULL;
        struct step_side *old = place ? vec_at(&sides->old, (size_t)place->number) : NULL;
        if (!old || old->is_paired)
            continue;
        old->is_paired = new->is_paired = true;
        vec_push(steps, NEW(struct file_step, *old, *new));
    }
}

static void find_steps(struct table *state, const struct entry_vec *entries,
                       struct file_step_vec *steps)
{
    AUTO(sides_clear) struct sides sides = {.state = state};

    VEC_EACH (const struct entry *, entry, entries) {
        const struct entry *old = state_find(state, entry->path);
        add_sides(entry, old, &sides.new, &sides.old);
        add_sides(old, entry, &sides.old, &sides.new);
        if (is_newly_renamed_dir(state, entry))
            vec_push(steps, NEW(struct file_step, {.path = entry->origin, .mode = S_IFDIR},
                                {.path = entry->path, .mode = S_IFDIR}));
    }
    VEC_EACH (const struct entry *, entry, entries) {
        const struct entry *old = state_find(state, entry->path);
        if (S_ISDIR(entry->mode) && !has_own_file(old) && !hides_file(old))
            state_put(state, entry_copy(entry));
    }
    for (enum pairing pairing = 0; pairing < PAIRINGS; pairing++)
        pair_by(&sides, pairing, steps);
    VEC_EACH (const struct step_side *, old, &sides.old) {
        if (!old->is_paired)
            vec_push(steps, NEW(struct file_step, .old = *old));
    }
    VEC_EACH (const struct step_side *, new, &sides.new) {
        if (!new->is_paired)
            vec_push(steps, NEW(struct file_step, .new = *new));
    }
}

int history_walk(struct session *session, const struct history_log *log, step_visitor *visit,
                 void *context)
{
    AUTO_VERSION_READER struct version_reader reader = {.session = session};
    AUTO_STATE struct table state = {0};
    int r = 0;

    for (size_t i = 0; r == 0 && i < log->checkpoints.count; i++) {
        AUTO_VEC struct entry_vec entries = {0};
        AUTO_OWNED struct file_step_vec steps = {0};
        checkpoint_entries(log->checkpoints.items[i], &entries);
        find_steps(&state, &entries, &steps);
        r = visit(context, log->checkpoints.items[i], &steps, &reader);
        VEC_EACH (struct entry *, entry, &entries)
            state_put(&state, entry);
    }
    return r;
}

static int read_open(int fd, uint64_t max_size, size_t limit, struct buf *out)
{
    AUTO_FREE char *target = NULL;
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return fd < 0 ? fd : negative_errno();
    if (S_ISLNK(st.st_mode) && read_link(fd, "", &target) == 0)
        buf_add_string(out, target);
    size_t size = S_ISREG(st.st_mode) ? MIN((uint64_t)st.st_size, max_size) : 0;
    if (size > limit)
        return -EFBIG;
    ssize_t length = pread_full(fd, buf_reserve(out, size), size, 0);
    if (length > 0)
        buf_advance(out, (size_t)length);
    return length < 0 ? (int)length : 0;
}

int step_side_read(struct version_reader *reader, const struct step_side *side, size_t limit,
                   struct buf *out)
{
    AUTO_CLOSE int project_fd = -1;
    AUTO_CLOSE int fd = -1;

    if (side->version.id) {
        fd = version_open(reader, side->mode, &side->version);
        return read_open(fd, side->version.size, limit, out);
    }
    if (!side->origin)
        return 0;
    if (side->origin == side->entry->path && side->entry->mask.has_base) {
        AUTO_FREE char *base = saved_base_path(side->entry->mask.base_hash);
        return read_file(reader->session->dir_fd, base, limit, out);
    }
    project_fd = checked(open(reader->session->project, O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (project_fd < 0)
        return project_fd;
    fd = S_ISREG(side->mode) ? open_regular(project_fd, side->origin)
                             : open_beneath(project_fd, side->origin, O_PATH | O_NOFOLLOW, 0);
    return read_open(fd, UINT64_MAX, limit, out);
}
