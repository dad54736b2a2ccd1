#include "overlay/changeset.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/merge_base.h"
#include "overlay/read_log.h"
#include "overlay/secrets/secrets.h"
#include "overlay/stat.h"
#include "overlay/update/expand_redirects.h"
#include "overlay/view.h"
#include "session/pause.h"

#include <fcntl.h>
#include <string.h>

static void delta_free(struct delta *delta)
{
    free(delta->path);
    free(delta->from);
    if (delta->other_base)
        buf_clear(delta->other_base);
    free(delta->other_base);
    free(delta);
}

static struct delta *delta_new(const char *dir, const char *name, struct node *node,
                               struct source *source)
{
    struct delta *delta = xzalloc(sizeof *delta);

    *delta = (struct delta){.path = path_join(dir, name), .node = node, .source = source};
    delta->base = source_cover(source).was;
    delta->remake = source_cover(source).remake;
    delta->is_cut_short = node ? node_attrs(node).own & CUT_SHORT : delta->remake == REMAKE_REFUSED;
    return delta;
}

/* Pairs what the session holds in a directory with what it knows of the project's at that path. */
static void add_children(const struct delta *dir, struct vec *all)
{
    if (dir->node) {
        TABLE_EACH (link, &dir->node->entries) {
            const struct entry *entry = CONTAINER_OF(link, struct entry, link);
            struct source *source = source_find(dir->source, entry->name);
            vec_push(all, delta_new(dir->path, entry->name, entry->node, source));
        }
    }
    if (dir->source) {
        TABLE_EACH (link, &dir->source->children) {
            struct source *source = CONTAINER_OF(link, struct source, link);
            if (source->id && !(dir->node && entry_find(dir->node, source->name)))
                vec_push(all, delta_new(dir->path, source->name, NULL, source));
        }
    }
}

/* A second name of a file that is still where it was is no rename. */
static char *moved_from(const struct layer *layer, const struct node *node)
{
    AUTO_FREE char *from = node->origin ? source_path(node->origin) : NULL;
    const struct entry *there = from ? entry_at(layer, from) : NULL;

    return there && there->node == node ? NULL : TAKE_PTR(from);
}

/* What a file that borrows from nothing would be, so that it can be reported as a conflict. */
static struct stat last_known(const struct node *node)
{
    struct attrs attrs = node_attrs(node);
    struct identity was = source_cover(node->origin).was;

    return (struct stat){
        .st_mode = node->type | ((attrs.own & OWN_MODE ? attrs.mode : was.mode) & ALLPERMS),
        .st_size = (off_t)was.size,
    };
}

static int describe(struct layer *layer, struct delta *delta)
{
    struct node *node = delta->node;
    struct sighting seen;
    int r = node_stat(layer, node, &delta->now);

    delta->from = moved_from(layer, node);
    delta->borrowed = !S_ISDIR(node->type) && !node->in_upper;
    if (S_ISDIR(node->type)) {
        delta->origin_lost =
            delta->from || (node->origin && node_look_at_origin(layer, node, &seen) < 0);
    } else if (r < 0 && delta->borrowed && node->origin) {
        delta->origin_lost = true;
        delta->now = last_known(node);
        r = 0;
    } else if (delta->borrowed && delta->from) {
        delta->is_backup = source_look(layer, node->origin, &seen) == -ENOENT;
    }
    return r;
}

static bool may_differ(const struct delta *delta)
{
    const struct node *node = delta->node;

    if (!*delta->path)
        return false;
    bool only_leads_to_changes =
        node && S_ISDIR(node->type) && node->origin && node->origin == delta->source;
    return delta->base.mode || (node && !only_leads_to_changes);
}

/* The session only touched it, and then the host removed it. */
static bool is_moot(const struct delta *delta)
{
    return delta->origin_lost && !delta->from && delta->now.st_mode == delta->base.mode;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(struct delta *const *)a)->path, (*(struct delta *const *)b)->path);
}

static int list_deltas(struct layer *layer, struct vec *deltas)
{
    AUTO_VEC struct vec all = {0};
    int r = 0;

    vec_push(&all, delta_new("", "", layer->root, layer->project));
    VEC_EACH (struct delta *, delta, &all) {
        add_children(delta, &all);
        if (r == 0 && may_differ(delta) && delta->node)
            r = describe(layer, delta);
        if (may_differ(delta) && !is_moot(delta))
            vec_push(deltas, delta);
        else
            delta_free(delta);
    }
    vec_sort(deltas, compare_paths);
    return r;
}

static int read_session(struct session *session, struct snapshot *snapshot)
{
    int r = layer_open(session, LAYER_READ, &snapshot->layer);

    if (r < 0)
        return r;
    snapshot->usage = snapshot->layer->usage;
    snapshot->project_fd = snapshot->layer->project_fd;
    snapshot->has_moves = layer_has_moves(snapshot->layer);
    r = layer_unfold(snapshot->layer);
    if (r == 0)
        r = list_deltas(snapshot->layer, &snapshot->deltas);
    return r < 0 ? fail_errno(r, "cannot read the changes of session %s", session->name) : 0;
}

/* The journal and upper/ must be of one moment, so a reading of a moving session is dropped. */
int snapshot_take(struct session *session, struct snapshot **snapshot)
{
    enum {
        MOST_READINGS = 20
    };

    for (int reading = 0; reading < MOST_READINGS; reading++) {
        AUTO_SNAPSHOT struct snapshot *taken = xzalloc(sizeof *taken);
        struct pause pause;
        int r = pause_begin(session, &pause);
        if (r < 0)
            return r;
        r = read_session(session, taken);
        if (!pause_end(&pause))
            continue;
        if (r == 0)
            *snapshot = TAKE_PTR(taken);
        return r;
    }
    return fail(-EBUSY, "session %s keeps changing while it is read; try again once it is quiet",
                session->name);
}

void snapshot_release(struct snapshot **snapshot)
{
    struct snapshot *gone = TAKE_PTR(*snapshot);

    if (!gone)
        return;
    VEC_EACH (struct delta *, delta, &gone->deltas)
        delta_free(delta);
    vec_clear(&gone->deltas);
    layer_close(&gone->layer);
    free(gone);
}

/* A written file needs no look at the project, nor does the way to it. */
static int find(struct snapshot *snapshot, const char *path, mode_t type, struct node_ref *found)
{
    const struct entry *held = entry_at(snapshot->layer, path);
    struct stat st;

    found->layer = snapshot->layer;
    if (held && node_is_written(held->node) && held->node->type == type) {
        found->node = node_ref(held->node);
        return 0;
    }
    int r = view_walk(snapshot->layer, path, &found->node, &st);
    if (r < 0 || found->node->type == type)
        return r;
    return S_ISDIR(type) ? -ENOTDIR : -EINVAL;
}

static int compare_to_delta(const void *path, const void *item)
{
    return strcmp(path, (*(struct delta *const *)item)->path);
}

const struct delta *snapshot_find(const struct snapshot *snapshot, const char *path)
{
    return vec_search(&snapshot->deltas, path, compare_to_delta);
}

int snapshot_stat(struct snapshot *snapshot, const char *path, struct stat *st)
{
    AUTO_REF struct node_ref found = {.layer = snapshot->layer};

    return view_walk(snapshot->layer, path, &found.node, st);
}

int snapshot_open(struct snapshot *snapshot, const char *path)
{
    AUTO_REF struct node_ref file = {0};
    int r = find(snapshot, path, S_IFREG, &file);
    int fd = r < 0 ? r : view_file_fd(snapshot->layer, file.node);

    if (fd < 0)
        return fd;
    /* The caller gets the open file to itself, with an offset of its own. */
    fd = checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    fd_cache_drop(&snapshot->layer->node_fds, &file.node->fd);
    return fd;
}

int snapshot_read_link(struct snapshot *snapshot, const char *path, char **target)
{
    AUTO_REF struct node_ref link = {0};
    int r = find(snapshot, path, S_IFLNK, &link);

    return r < 0 ? r : view_read_link(snapshot->layer, link.node, target);
}

int snapshot_list(struct snapshot *snapshot, const char *path, struct vec *names)
{
    AUTO_REF struct node_ref dir = {0};
    int r = find(snapshot, path, S_IFDIR, &dir);

    return r < 0 ? r : view_list(snapshot->layer, dir.node, names);
}

static bool is_hidden(struct layer *layer, struct source *source)
{
    struct sighting seen;

    return source_look_inside(layer, source->parent, source->name, &seen) == 0 &&
           (secrets_hide(layer, source, &seen) || secrets_is_censored(layer, source));
}

/* The session's merge wrote the file, and nobody has since: it holds nothing of the user's. */
static bool is_own_merge(struct layer *layer, const struct delta *delta)
{
    AUTO_VEC struct vec reads = {0};
    struct sighting seen;

    if (source_look_inside(layer, delta->source->parent, delta->source->name, &seen) < 0 ||
        !identity_matches(&delta->base, &seen.st))
        return false;
    reads_find(layer, delta->path, &reads);
    const struct read *last = vec_pop(&reads);
    return last && last->kind == READ_MERGED && read_is_of(last, &delta->base);
}

bool snapshot_hides(struct snapshot *snapshot, const struct delta *delta)
{
    AUTO_STRINGS struct vec names = {0};
    struct source *source = snapshot->layer->project;

    /* The session has seen the directories above what it covers. */
    if (delta->base.mode && !delta->is_unshown)
        return is_hidden(snapshot->layer, delta->source) && !is_own_merge(snapshot->layer, delta);
    path_split(delta->path, &names);
    VEC_EACH (const char *, name, &names) {
        source = source_get(source, name);
        if (is_hidden(snapshot->layer, source))
            return true;
    }
    return false;
}

int snapshot_read_base(struct snapshot *snapshot, const struct delta *delta, struct buf *out)
{
    if (delta->other_base) {
        buf_add(out, delta->other_base->data, delta->other_base->length);
        return 0;
    }
    int r = merge_base_read(snapshot->layer, delta->source, out);
    return r == -EUCLEAN ? -ENODATA : r;
}

void snapshot_set_base(struct snapshot *snapshot, const struct delta *delta,
                       const struct identity *base, const struct buf *bytes)
{
    struct delta *own = vec_search(&snapshot->deltas, delta->path, compare_to_delta);

    own->base = *base;
    if (!bytes)
        return;
    own->other_base = own->other_base ?: xzalloc(sizeof *own->other_base);
    own->other_base->length = 0;
    buf_add(own->other_base, bytes->data ?: "", bytes->length);
}

const struct delta *snapshot_add_unshown(struct snapshot *snapshot, const char *path,
                                         const struct identity *entry)
{
    struct delta *delta = delta_new("", path, NULL, NULL);

    delta->base = *entry;
    delta->is_unshown = true;
    vec_push(&snapshot->deltas, delta);
    vec_sort(&snapshot->deltas, compare_paths);
    return delta;
}
