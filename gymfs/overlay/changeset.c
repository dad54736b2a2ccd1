#include "overlay/changeset.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/overlay_internal.h"
#include "overlay/pin/pin.h"
#include "overlay/secrets/secrets.h"
#include "session/control_client.h"

#include <fcntl.h>

void touched_free(struct touched_path *touched)
{
    free(touched->path);
    free(touched->from);
    buf_clear(&touched->other_base);
    free(touched);
}

static struct touched_path *touched_new(const char *dir, const char *name, struct node *node,
                                        struct lower *lower)
{
    struct mask mask = lower_mask(lower);

    return NEW(struct touched_path, .path = path_join(dir, name), .node = node, .lower = lower,
               .base = mask.was, .remake = mask.remake,
               .is_cut_short =
                   node ? node_attrs(node).overrides & CUT_SHORT : mask.remake == REMAKE_REFUSED);
}

/* Pairs each dentry in a directory with the lower path of the same name. */
static void add_children(const struct touched_path *dir, struct touched_path_vec *all)
{
    if (dir->node) {
        TABLE_EACH (link, &dir->node->dentries) {
            const struct dentry *dentry = CONTAINER_OF(link, struct dentry, link);
            struct lower *lower = lower_find(dir->lower, dentry->name);
            vec_push(all, touched_new(dir->path, dentry->name, dentry->node, lower));
        }
    }
    if (dir->lower) {
        TABLE_EACH (link, &dir->lower->children) {
            struct lower *lower = CONTAINER_OF(link, struct lower, link);
            if (lower->id && !(dir->node && dentry_find(dir->node, lower->name)))
                vec_push(all, touched_new(dir->path, lower->name, NULL, lower));
        }
    }
}

/* A second name of a file that is still where it was is no rename. */
static char *moved_from(const struct overlay *overlay, const struct node *node)
{
    AUTO_FREE char *from = node->origin ? lower_path(node->origin) : NULL;
    const struct dentry *there = from ? dentry_at(overlay, from) : NULL;

    return there && there->node == node ? NULL : TAKE_PTR(from);
}

static int describe(struct overlay *overlay, struct touched_path *touched)
{
    struct node *node = touched->node;
    struct lower_status status;
    int r = node_stat(overlay, node, &touched->now);

    touched->from = moved_from(overlay, node);
    touched->data_in_lower = !S_ISDIR(node->type) && !node->in_upper &&
                             !(touched->from && pin_differs_from_project(overlay, touched->from));
    if (S_ISDIR(node->type)) {
        touched->origin_lost =
            touched->from || (node->origin && node_stat_origin(overlay, node, &status) < 0);
    } else if (r < 0 && touched->data_in_lower && node->origin) {
        /* The last known status lets a metacopy without its origin be reported as a conflict. */
        struct attrs attrs = node_attrs(node);
        struct stat_data was = lower_mask(node->origin).was;
        mode_t mode = attrs.overrides & OVERRIDE_MODE ? attrs.mode : was.mode;
        touched->now =
            (struct stat){.st_mode = node->type | (mode & ALLPERMS), .st_size = (off_t)was.size};
        touched->origin_lost = true;
        r = 0;
    } else if (touched->data_in_lower && touched->from) {
        touched->is_backup = lower_stat(overlay, node->origin, &status) == -ENOENT;
    }
    return r;
}

static bool may_differ(const struct touched_path *touched)
{
    const struct node *node = touched->node;

    if (!*touched->path)
        return false;
    bool only_leads_to_changes =
        node && S_ISDIR(node->type) && node->origin && node->origin == touched->lower;
    return touched->base.mode || (node && !only_leads_to_changes);
}

/* Whether the session has only touched the file, and the user has removed it since. */
static bool is_obsolete(const struct touched_path *touched)
{
    return touched->origin_lost && !touched->from && touched->now.st_mode == touched->base.mode;
}

static int list_touched_paths(struct overlay *overlay, struct touched_path_vec *touched_paths)
{
    AUTO_VEC struct touched_path_vec all = {0};
    int r = 0;

    vec_push(&all, touched_new("", "", overlay->root, overlay->project));
    VEC_EACH (struct touched_path *, touched, &all) {
        add_children(touched, &all);
        if (r == 0 && may_differ(touched) && touched->node)
            r = describe(overlay, touched);
        if (may_differ(touched) && !is_obsolete(touched))
            vec_push(touched_paths, touched);
        else
            touched_free(touched);
    }
    vec_sort_by(touched_paths, path);
    return r;
}

static int read_session(struct session *session, uint64_t number, struct changeset *changeset)
{
    int r = number == CHECKPOINT_NOW ? overlay_open(session, OVERLAY_READ, &changeset->overlay)
                                     : image_open(session, number, &changeset->overlay);

    if (r < 0)
        return r;
    changeset->usage = changeset->overlay->usage;
    changeset->project_fd = changeset->overlay->project_fd;
    changeset->has_moves = overlay_has_moves(changeset->overlay);
    r = overlay_expand_redirects(changeset->overlay)
            ?: list_touched_paths(changeset->overlay, &changeset->touched_paths);
    return r < 0 ? fail_errno(r, "cannot read the changes of session %s", session->name) : 0;
}

/* The journal and upper/ must be of one moment, so a session that changed meanwhile is reread. */
int changeset_read(struct session *session, struct changeset **changeset)
{
    enum {
        MAX_TRIES = 20
    };

    for (int tries = 0; tries < MAX_TRIES; tries++) {
        AUTO_CHANGESET struct changeset *read = xzalloc(sizeof *read);
        struct pause pause;
        int r = pause_begin(session, &pause);
        if (r < 0)
            return r;
        r = read_session(session, CHECKPOINT_NOW, read);
        if (!pause_end(&pause))
            continue;
        if (r == 0)
            *changeset = TAKE_PTR(read);
        return r;
    }
    return fail(-EBUSY, "session %s keeps changing while it is read; try again once it is quiet",
                session->name);
}

int changeset_read_at(struct session *session, uint64_t number, struct changeset **changeset)
{
    if (number == CHECKPOINT_NOW)
        return changeset_read(session, changeset);
    AUTO_CHANGESET struct changeset *read = xzalloc(sizeof *read);
    int r = read_session(session, number, read);
    if (r == 0)
        *changeset = TAKE_PTR(read);
    return r;
}

void changeset_release(struct changeset **changeset)
{
    struct changeset *released = TAKE_PTR(*changeset);

    if (!released)
        return;
    VEC_EACH (struct touched_path *, touched, &released->touched_paths)
        touched_free(touched);
    vec_clear(&released->touched_paths);
    overlay_close(&released->overlay);
    changeset_release(&released->before);
    free(released);
}

/* A written file needs no stat in the project, and nor do its parents. */
static int find_node(struct changeset *changeset, const char *path, mode_t type,
                     struct node_ref *found)
{
    const struct dentry *dentry = dentry_at(changeset->overlay, path);
    struct stat st;

    found->overlay = changeset->overlay;
    if (dentry && node_is_written(dentry->node) && dentry->node->type == type) {
        found->node = node_ref(dentry->node);
        return 0;
    }
    int r = view_walk(changeset->overlay, path, &found->node, &st);
    if (r < 0 || found->node->type == type)
        return r;
    return S_ISDIR(type) ? -ENOTDIR : -EINVAL;
}

const struct touched_path *changeset_find(const struct changeset *changeset, const char *path)
{
    return vec_find_by(&changeset->touched_paths, path, path);
}

int changeset_stat(struct changeset *changeset, const char *path, struct stat *st)
{
    AUTO_REF struct node_ref found = {.overlay = changeset->overlay};

    return view_walk(changeset->overlay, path, &found.node, st);
}

int changeset_open(struct changeset *changeset, const char *path)
{
    AUTO_REF struct node_ref file = {0};
    int r = find_node(changeset, path, S_IFREG, &file);

    if (r < 0)
        return r;
    int fd = view_file_fd(changeset->overlay, file.node);
    if (fd < 0)
        return fd;
    /* The caller gets the open file to itself, with an offset of its own. */
    fd = checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    fd_cache_drop(&changeset->overlay->node_fds, &file.node->fd);
    return fd;
}

int changeset_read_link(struct changeset *changeset, const char *path, char **target)
{
    AUTO_REF struct node_ref link = {0};

    return find_node(changeset, path, S_IFLNK, &link)
               ?: view_read_link(changeset->overlay, link.node, target);
}

int changeset_list(struct changeset *changeset, const char *path, struct strvec *names)
{
    AUTO_REF struct node_ref dir = {0};

    return find_node(changeset, path, S_IFDIR, &dir)
               ?: view_list(changeset->overlay, dir.node, names);
}

static bool is_hidden(struct overlay *overlay, struct lower *lower)
{
    struct lower_status status;

    return lower_stat_unfiltered(overlay, lower->parent, lower->name, &status) == 0 &&
           (secrets_hide(overlay, lower, &status) || secrets_is_redacted(overlay, lower));
}

/* Whether the session's merge wrote the file, and nobody has since: none of it is the user's. */
static bool is_own_merge(struct overlay *overlay, const struct touched_path *touched)
{
    AUTO_VEC struct read_version_vec reads = {0};
    struct lower_status status;

    if (lower_stat_unfiltered(overlay, touched->lower->parent, touched->lower->name, &status) < 0 ||
        !stat_data_matches(&touched->base, &status.st))
        return false;
    read_log_find(overlay, touched->path, &reads);
    const struct read_version *last = vec_pop(&reads);
    return last && last->kind == READ_MERGED && read_is_of(last, &touched->base);
}

static bool hides(struct changeset *changeset, const struct touched_path *touched)
{
    AUTO_OWNED struct strvec names = {0};
    struct lower *lower = changeset->overlay->project;

    /* The directories above a masked file cannot be hidden. */
    if (touched->base.mode && touched->lower)
        return is_hidden(changeset->overlay, touched->lower) &&
               !is_own_merge(changeset->overlay, touched);
    path_split(touched->path, &names);
    VEC_EACH (const char *, name, &names) {
        lower = lower_get(lower, name);
        if (is_hidden(changeset->overlay, lower))
            return true;
    }
    return false;
}

/* The question is about the project's own file, which a pin may keep out of the view anyway. */
bool changeset_hides(struct changeset *changeset, const struct touched_path *touched)
{
    struct pin *pin = TAKE_PTR(changeset->overlay->pin);
    bool is_hidden = hides(changeset, touched);

    changeset->overlay->pin = pin;
    return is_hidden;
}

int changeset_read_base(struct changeset *changeset, const struct touched_path *touched,
                        struct buf *out)
{
    if (touched->other_base.data) {
        buf_add(out, touched->other_base.data, touched->other_base.length);
        return 0;
    }
    int r = merge_base_read(changeset->overlay, touched->lower, out);
    return r == -EUCLEAN || r == -ENODATA
               ? pin_read_version(changeset->overlay, touched->path, &touched->base, out)
               : r;
}

void changeset_set_base(struct changeset *changeset, const struct touched_path *touched,
                        const struct stat_data *base, const struct buf *bytes)
{
    struct touched_path *own = vec_find_by(&changeset->touched_paths, path, touched->path);

    own->base = *base;
    if (!bytes)
        return;
    own->other_base.length = 0;
    buf_add(&own->other_base, bytes->data ?: "", bytes->length);
}

const struct touched_path *changeset_add_unshown(struct changeset *changeset, const char *path,
                                                 const struct stat_data *entry)
{
    struct touched_path *touched = touched_new("", path, NULL, NULL);

    touched->base = *entry;
    touched->is_unshown = true;
    vec_push(&changeset->touched_paths, touched);
    vec_sort_by(&changeset->touched_paths, path);
    return touched;
}
