#include "overlay/graft.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "overlay/overlay_internal.h"
#include "session/event_log.h"

#include <fcntl.h>
#include <string.h>

/* Its target is the letter of an enum graft_kind, and then the host's path. */
#define GRAFT_LINK ".gym-graft"

enum {
    MAX_ABSENT_NAMES = 1000
};

int graft_make(int points_fd, enum graft_kind kind, const char *source)
{
    AUTO_FREE char *target = xasprintf("%c%s", kind, source);
    int r = checked(symlinkat(target, points_fd, GRAFT_LINK));

    return r == -EEXIST ? 0 : r;
}

static int open_points(const struct overlay *overlay, const struct lower *dir)
{
    AUTO_FREE char *path = lower_path(dir);

    return open_beneath(overlay->project_fd, path, O_PATH | O_DIRECTORY, 0);
}

/* The path had no symlinks when it was chosen, and one could now lead anywhere. */
static int open_source(int points_fd, enum graft_kind *kind)
{
    AUTO_FREE char *target = NULL;
    int r = read_link(points_fd, GRAFT_LINK, &target);

    if (r < 0 || !strchr("wct", *target) || target[1] != '/')
        return -ENOENT;
    AUTO_CLOSE int root = checked(open("/", O_PATH | O_CLOEXEC));
    *kind = (enum graft_kind)target[0];
    return root < 0 ? root : open_beneath(root, target + 2, O_PATH | O_DIRECTORY, 0);
}

static bool has_entries(int dir_fd)
{
    AUTO_OWNED struct strvec names = {0};

    return list_dir(dir_fd, "", &names) == 0 && names.count > 0;
}

int graft_open_dir(struct overlay *overlay, const struct lower *dir, int parent_fd,
                   struct graft_state *state)
{
    enum graft_kind kind = dir->parent->graft.kind;
    AUTO_CLOSE int points = dir->parent->graft.has_points ? open_points(overlay, dir) : -ENOENT;

    *state = (struct graft_state){.kind = kind, .has_points = points >= 0};
    if (points < 0)
        return points == -ENOENT && kind
                   ? open_beneath(parent_fd, dir->name, O_PATH | O_DIRECTORY, 0)
                   : points;
    int fd = open_source(points, &state->kind);
    state->is_top = fd >= 0;
    if (fd >= 0)
        return fd;
    if (kind && has_entries(points))
        fd = open_beneath(parent_fd, dir->name, O_PATH | O_DIRECTORY, 0);
    state->kind = fd < 0 ? GRAFT_NONE : kind;
    return fd < 0 ? take_fd(&points) : fd;
}

int graft_points_fd(struct overlay *overlay, struct lower *dir)
{
    if (dir->points_fd)
        return fd_cache_use(&overlay->lower_fds, dir->points_fd);
    return fd_cache_put(&overlay->lower_fds, &dir->points_fd, open_points(overlay, dir));
}

/* Returns the descriptor of the points if they have this name, and else -ENOENT. */
static int find_point(struct overlay *overlay, struct lower *dir, const char *name)
{
    int fd = dir->graft.has_points ? graft_points_fd(overlay, dir) : -ENOENT;
    struct stat st;

    if (fd < 0)
        return fd;
    return fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 ? negative_errno() : fd;
}

int graft_entry_dir_fd(struct overlay *overlay, struct lower *dir, const char *name)
{
    int fd = lower_dir_fd(overlay, dir);

    if (fd < 0 || !dir->graft.has_points)
        return fd;
    if (strcmp(name, GRAFT_LINK) == 0)
        return -ENOENT;
    int points = dir->graft.kind ? find_point(overlay, dir, name) : -ENOENT;
    return points == -ENOENT ? fd : points;
}

bool graft_is_from_host(struct overlay *overlay, const struct lower *entry)
{
    return entry->parent->graft.kind && find_point(overlay, entry->parent, entry->name) < 0;
}

void graft_note_absent(struct overlay *overlay, const struct lower *entry)
{
    const struct graft_state *dir = &entry->parent->graft;

    if (!overlay->observer || !dir->has_points || dir->kind ||
        overlay->absent_names.count == MAX_ABSENT_NAMES)
        return;
    AUTO_FREE char *path = lower_path(entry);
    if (id_map_find(&overlay->absent_names, hash_string(path)))
        return;
    id_map_add(&overlay->absent_names, hash_string(path), overlay);
    event_log_note(overlay->session, "absent", WORDS("path", path));
}

static void merge_dir(struct overlay *overlay, const struct dentry *dentry)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct lower *lower = lower_get(dentry->dir->origin, dentry->name);
    struct attrs attrs = node_attrs(dentry->node);

    if (lower->mask || lower->node || lower_dir_fd(overlay, lower) < 0) {
        lower_prune(overlay, lower);
        return;
    }
    attrs.overrides |= KEEP_IF_LOWER_GONE;
    txn_update(&txn, dentry->node, lower, &attrs);
    txn_commit(&txn);
}

void graft_merge_dirs(struct overlay *overlay)
{
    AUTO_VEC struct node_vec dirs = {0};

    /*
     * The points change from run to run. Pruning while the kernel first asks for the root's
     * attributes would make it drop the answer, and deny that access.
     */
    prune_dir(overlay, overlay->root);
    vec_push(&dirs, overlay->root);
    VEC_EACH (const struct node *, dir, &dirs) {
        TABLE_EACH (link, &dir->dentries) {
            const struct dentry *dentry = CONTAINER_OF(link, struct dentry, link);
            if (!S_ISDIR(dentry->node->type))
                continue;
            if (!dentry->node->origin)
                merge_dir(overlay, dentry);
            if (dir_is_merged(dentry->node))
                vec_push(&dirs, dentry->node);
        }
    }
}
