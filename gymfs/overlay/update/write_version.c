/* Putting a step's version in the view, with the directories above it. */
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/update/passes.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static struct stat own_status(const struct overlay *overlay, mode_t mode)
{
    return (struct stat){.st_mode = mode, .st_uid = overlay->uid, .st_gid = overlay->gid};
}

int view_remove_name(struct overlay *overlay, struct view_name where, struct node *node)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    int r = removal_prepare(&txn, where, node);

    if (r == 0) {
        if (node->id)
            txn_name(&txn, where.dir, where.name, 0);
        r = removal_commit(&txn, where, node, NULL);
    }
    if (r == 0)
        removal_complete(overlay, node);
    observe_name_change(overlay, where.dir, where.name);
    return r;
}

int view_enter(struct overlay *overlay, struct node_ref *at, const char *name, mode_t mode)
{
    AUTO_REF struct node_ref parent = {overlay, TAKE_PTR(at->node)};
    struct view_name where = {parent.node, name};
    struct stat wanted = own_status(overlay, mode);
    int r = view_find(at, where.dir, name);

    if (r < 0 ? r != -ENOENT : S_ISDIR(at->node->type))
        return r;
    if (at->node && at->node->id)
        r = -ENOTDIR;
    else
        r = at->node ? view_remove_name(overlay, where, at->node) : 0;
    node_ref_release(at);
    if (r == 0)
        r = view_create(overlay, where.dir, name, &wanted, NULL, &at->node);
    observe_name_change(overlay, where.dir, name);
    return r;
}

/*
 * Makes a missing directory as one that the project had, until the user moved or removed it. As the
 * session's own it would be a change, and what it holds would follow no move. Returns 1 if it has
 * replaced `at` with that.
 */
static int enter_lost_dir(struct overlay *overlay, struct node_ref *at, const char *name)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    AUTO_REF struct node_ref found = {.overlay = overlay};
    struct node *dir = at->node;

    if (view_find(&found, dir, name) != -ENOENT || !dir_is_merged(dir))
        return 0;
    int r = node_record(overlay, dir);
    if (r < 0)
        return r;
    struct lower *lower = lower_get(dir->origin, name);
    lower_assign_id(overlay, lower);
    if (lower->mask || (lower->node && lower->node->id))
        return 0;
    uint64_t id = txn_new_node(&txn, S_IFDIR, lower, &(struct attrs){0});
    txn_name(&txn, dir, name, id);
    r = txn_commit(&txn);
    if (r < 0)
        return r;
    observe_name_change(overlay, dir, name);
    node_ref_release(at);
    at->node = node_ref(id_map_find(&overlay->nodes, id));
    return 1;
}

int view_enter_parents(struct overlay *overlay, struct node_ref *at, const char *path)
{
    AUTO_OWNED struct strvec names = {0};

    at->node = node_ref(overlay->root);
    path_split(path, &names);
    for (size_t i = 0; i + 1 < names.count; i++) {
        int r = enter_lost_dir(overlay, at, names.items[i])
                    ?: view_enter(overlay, at, names.items[i], S_IFDIR | 0755);
        if (r < 0)
            return r;
    }
    return 0;
}

struct staged_version version_begin(const struct overlay *overlay, const struct update_step *step,
                                    size_t number)
{
    struct staged_version version = {step, .wanted = own_status(overlay, step->version.mode)};

    snprintf(version.temp_name, sizeof version.temp_name, "version-%zu", number);
    return version;
}

int version_write(struct overlay *overlay, struct staged_version *version, bool durable)
{
    const char *file = version->step->version.file;
    struct stat *wanted = &version->wanted;
    AUTO_CLOSE int from = file ? open_regular(overlay->session->dir_fd, file) : -1;
    AUTO_BUF struct buf target = {0};
    struct stat st = {0};

    if (file && from < 0)
        return from;
    if (file && fstat(from, &st) < 0)
        return negative_errno();
    int r = S_ISLNK(wanted->st_mode) ? read_all(from, PATH_MAX, &target) : 0;
    if (r < 0)
        return r;
    if (S_ISREG(wanted->st_mode))
        wanted->st_size = st.st_size;
    else if (target.data)
        wanted->st_size = (off_t)strlen(target.data);
    unlinkat(overlay->work_fd, version->temp_name, 0);
    AUTO_CLOSE int to = upper_make(overlay->work_fd, version->temp_name, wanted, target.data);
    if (to < 0 || !S_ISREG(wanted->st_mode))
        return to < 0 ? to : 0;
    r = copy_contents(from, to, st.st_size);
    if (r < 0)
        return r;
    if (fchmod(to, upper_mode(wanted->st_mode)) < 0)
        return negative_errno();
    return durable ? checked(fsync(to)) : 0;
}

int version_publish(struct txn *txn, struct view_name where, const struct staged_version *version,
                    struct lower *origin, struct attrs *attrs)
{
    struct overlay *overlay = txn->overlay;
    const struct stat *wanted = &version->wanted;

    upper_attr_overrides(overlay, wanted, attrs);
    uint64_t id = txn_new_node(txn, wanted->st_mode & S_IFMT, origin, attrs);
    txn_name(txn, where.dir, where.name, id);
    int r = txn_prepare(txn, where.dir, where.name);
    if (r < 0)
        return r;
    r = txn_complete(txn, checked(renameat(overlay->work_fd, version->temp_name,
                                           upper_fd(overlay, where.dir), where.name)));
    if (r < 0)
        return r;
    struct node *node = id_map_find(&overlay->nodes, id);
    node_set_in_upper(overlay, node, true);
    node_set_size(overlay, node, (uint64_t)wanted->st_size);
    observe_name_change(overlay, where.dir, where.name);
    return 0;
}
