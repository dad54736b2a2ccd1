#include "daemon/project_watch.h"

#include "daemon/kernel_cache.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/table.h"
#include "overlay/pin/pin.h"
#include "overlay/secrets/secrets.h"
#include "overlay/usage.h"
#include "overlay/view.h"
#include "session/event_log.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>

#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)
/* Writing through a mapping raises no event before the close. */
#define CONTENT_EVENTS (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE)

/* Types of file system that not every version of the kernel's headers names. */
#define BCACHEFS 0xca451a4e
#define JFS 0x3153464a
#define NTFS3 0x7366746e
#define ZFS 0x2fc12fc1

enum {
    GRACE_PERIOD_US = 400
};

/*
 * inotify accepts a watch on any file system, but reports only what goes through this kernel. On
 * NFS, 9p or FUSE that is not every edit. A local type that is missing here only costs speed.
 */
static bool reports_every_edit(int fd)
{
    static const uint32_t local[] = {
        EXT4_SUPER_MAGIC,
        XFS_SUPER_MAGIC,
        BTRFS_SUPER_MAGIC,
        F2FS_SUPER_MAGIC,
        TMPFS_MAGIC,
        RAMFS_MAGIC,
        OVERLAYFS_SUPER_MAGIC,
        ECRYPTFS_SUPER_MAGIC,
        MSDOS_SUPER_MAGIC,
        EXFAT_SUPER_MAGIC,
        NILFS_SUPER_MAGIC,
        REISERFS_SUPER_MAGIC,
        SQUASHFS_MAGIC,
        EROFS_SUPER_MAGIC_V1,
        BCACHEFS,
        JFS,
        NTFS3,
        ZFS,
    };
    struct statfs fs;

    if (fstatfs(fd, &fs) < 0)
        return false;
    for (size_t i = 0; i < LENGTH(local); i++) {
        if ((uint32_t)fs.f_type == local[i])
            return true;
    }
    return false;
}

static void add_watch(void *context, struct lower *lower, int fd)
{
    struct daemon *daemon = context;
    int watch = -1;

    if (daemon->inotify_fd >= 0 && reports_every_edit(fd)) {
        watch = inotify_add_watch(daemon->inotify_fd, fd_path(fd).text,
                                  NAME_EVENTS | CONTENT_EVENTS | IN_ONLYDIR | IN_EXCL_UNLINK);
        if (watch < 0 && errno == ENOSPC && !daemon->lacks_watches)
            log_warning("out of inotify watches, so the view is slower; raise "
                        "fs.inotify.max_user_watches");
    }
    /* The watch is in use if the user has just moved the directory. That move's event follows. */
    if (watch < 0 || id_map_find(&daemon->watches, (uint64_t)watch)) {
        lower->watch = WATCH_FAILED;
        daemon->lacks_watches = true;
        return;
    }
    lower->watch = watch;
    id_map_add(&daemon->watches, (uint64_t)watch, lower);
}

static void remove_watch(void *context, struct lower *lower)
{
    struct daemon *daemon = context;

    inotify_rm_watch(daemon->inotify_fd, lower->watch);
    id_map_remove(&daemon->watches, (uint64_t)lower->watch, lower);
}

static void on_name_changed(void *context, struct node *dir, const char *name)
{
    invalidate_name(context, dir, name);
    invalidate_node(context, dir);
}

static void on_node_changed(void *context, struct node *node)
{
    invalidate_node(context, node);
}

static void on_attrs_changed(void *context, struct node *node)
{
    if (invalidate_attrs_now(context, node) < 0)
        invalidate_node(context, node);
}

static void on_node_leaving(void *context, struct node *node)
{
    project_events_note_leaving(context, node);
}

static const struct overlay_observer OBSERVER = {
    .watch = add_watch,
    .unwatch = remove_watch,
    .name_changed = on_name_changed,
    .node_changed = on_node_changed,
    .attrs_changed = on_attrs_changed,
    .node_leaving = on_node_leaving,
};

/* The caller holds a reference. With `may_be_new`, the origin may have come or gone. */
static void refresh_node(struct daemon *daemon, struct node *node, bool may_be_new)
{
    struct lower_status status;
    const char *name = "";

    if (!node->origin || node_is_written(node))
        return;
    bool is_lost = node_stat_origin(daemon->overlay, node, &status) < 0;
    /* A file that was replaced keeps its pages, for whoever still has it open. */
    if (!node->origin)
        return;
    struct node *dir = node_parent(node, &name);
    bool is_replaced = may_be_new && !node_is_lower_only(node);

    /* A live name is left alone: invalidating it would cut off working directories and mounts. */
    if (dir && (is_lost || (is_replaced && !S_ISDIR(node->type))))
        on_name_changed(daemon, dir, name);
    else if (dir && is_replaced) /* its listing has the inode number */
        invalidate_node(daemon, dir);
    if (!S_ISDIR(node->type)) /* it may be a redacted copy */
        fd_cache_drop(&daemon->overlay->node_fds, &node->fd);
    invalidate_node(daemon, node);
}

/* The kernel may have cached that there is no such name. */
static void refresh_unknown_name(struct daemon *daemon, const struct node *dir, const char *name)
{
    const struct lower *lower = lower_find(dir->origin, name);

    if (!dentry_find(dir, name) && !(lower && lower->node && node_is_lower_only(lower->node)))
        invalidate_name(daemon, dir, name);
}

static void refresh_tree(struct daemon *daemon, struct lower *top)
{
    AUTO_VEC struct lower_vec lowers = {0};
    struct node_vec nodes = {0};

    /* The nodes are referenced first, because refreshing one may free lower paths. */
    lower_close_tree(daemon->overlay, top);
    lower_collect(top, &lowers);
    VEC_EACH (const struct lower *, lower, &lowers) {
        if (lower->node)
            vec_push(&nodes, node_ref(lower->node));
    }
    VEC_EACH (struct node *, node, &nodes) {
        refresh_node(daemon, node, true);
        if (S_ISDIR(node->type) && node->origin) {
            AUTO_OWNED struct strvec names = {0};
            lower_list(daemon->overlay, node->origin, &names);
            VEC_EACH (const char *, name, &names)
                refresh_unknown_name(daemon, node, name);
            invalidate_node(daemon, node);
        }
    }
    nodes_unref(daemon->overlay, &nodes);
}

static void handle_name_event(struct daemon *daemon, struct lower *parent, const char *name)
{
    AUTO_REF struct node_ref dir = {daemon->overlay, parent->node ? node_ref(parent->node) : NULL};
    struct lower *lower = lower_find(parent, name);

    nlink_dir_note(parent, name);
    if (lower)
        refresh_tree(daemon, lower);
    if (dir.node) {
        refresh_unknown_name(daemon, dir.node, name);
        invalidate_node(daemon, dir.node);
    }
}

/* An event names one link of a file, but all of them have changed. */
static void refresh_other_links(struct daemon *daemon, struct lower *dir, const char *name)
{
    struct lower_status status;

    if (lower_stat_unfiltered(daemon->overlay, dir, name, &status) < 0 ||
        !S_ISREG(status.st.st_mode) || status.st.st_nlink < 2)
        return;
    TABLE_MATCHES (link, &daemon->overlay->by_inode_key, status.inode_key) {
        struct node *node = CONTAINER_OF(link, struct node, by_inode_key);
        if (!node->in_upper)
            invalidate_node(daemon, node);
    }
}

/*
 * A session's project is whatever directory lies at its path. Returns whether the overlay has
 * switched to another directory, which voids all that is cached. While there is none at the path,
 * the overlay keeps the old one.
 */
static bool reopen_if_replaced(struct daemon *daemon)
{
    struct overlay *overlay = daemon->overlay;
    const struct session *session = overlay->session;
    struct stat shown;
    struct stat named;

    if (fstat(overlay->project_fd, &shown) == 0 && stat(session->project, &named) == 0 &&
        is_same_inode(&shown, &named)) {
        daemon->project_is_gone = false;
        return false;
    }
    /* A symlink could lead to a directory that was never meant to be shown. */
    AUTO_CLOSE int root = checked(open("/", O_PATH | O_CLOEXEC));
    AUTO_CLOSE int fd =
        root < 0 ? root : open_beneath(root, session->project + 1, O_PATH | O_DIRECTORY, 0);
    if ((fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP) && !daemon->project_is_gone) {
        daemon->project_is_gone = true;
        event_log_note(session, "project_gone", WORDS("path", session->project));
        log_warning("%s was moved or removed. The session's work is safe, and can be reviewed once "
                    "there is a project at that path again.",
                    session->project);
    }
    if (fd < 0 || fstat(fd, &named) < 0 || dup3(fd, overlay->project_fd, O_CLOEXEC) < 0)
        return false;
    daemon->project_is_gone = false;
    overlay->project_dev = named.st_dev;
    secrets_notice_edit(overlay, ".gitignore");
    usage_forget_rules(overlay);
    event_log_note(session, "project_replaced", WORDS("path", session->project));
    log_warning("%s is a new directory; the view shows that from now on, with the session's "
                "changes on top",
                session->project);
    return true;
}

static bool watch_ancestor(struct daemon *daemon, const char *dir, uint32_t events)
{
    int watch = inotify_add_watch(daemon->inotify_fd, dir, events | IN_MOVE_SELF | IN_MASK_ADD);

    if (watch >= 0)
        buf_add(&daemon->ancestor_watches, &watch, sizeof watch);
    return watch >= 0;
}

static void unwatch_ancestors(struct daemon *daemon)
{
    const int *watches = (const void *)daemon->ancestor_watches.data;

    for (size_t i = 0; i < daemon->ancestor_watches.length / sizeof *watches; i++)
        inotify_rm_watch(daemon->inotify_fd, watches[i]);
    buf_clear(&daemon->ancestor_watches);
}

/*
 * The project's own watch does not report that it is moved or removed, but the watches on the
 * directories above it do. Where those fail, or the project is gone, its path is polled.
 */
static void watch_ancestors(struct daemon *daemon)
{
    AUTO_FREE char *dir = path_dirname(daemon->overlay->session->project);
    AUTO_CLOSE int parent = open(dir, O_PATH | O_CLOEXEC);

    daemon->ancestors_are_watched =
        reports_every_edit(parent) &&
        watch_ancestor(daemon, dir, IN_MOVED_FROM | IN_MOVED_TO | IN_DELETE);
    for (char *slash; (slash = strrchr(dir, '/')) != dir;) {
        *slash = '\0';
        watch_ancestor(daemon, dir, 0);
    }
}

void watch_check_project(struct daemon *daemon)
{
    bool was_gone = daemon->project_is_gone;
    bool is_replaced = reopen_if_replaced(daemon);

    if (is_replaced || (was_gone && !daemon->project_is_gone))
        watch_ancestors(daemon);
    if (is_replaced)
        refresh_tree(daemon, daemon->overlay->project);
}

bool watch_needs_checks(const struct daemon *daemon)
{
    return !daemon->options.unwatched &&
           (daemon->project_is_gone || !daemon->ancestors_are_watched);
}

static void handle_event(struct daemon *daemon, const struct inotify_event *event)
{
    struct overlay *overlay = daemon->overlay;
    struct lower *dir = id_map_find(&daemon->watches, (uint64_t)event->wd);
    const char *name = event->len > 0 ? event->name : NULL;

    if (!dir && (event->mask & (IN_MOVE_SELF | IN_Q_OVERFLOW) ||
                 (name && strcmp(name, path_basename(overlay->session->project)) == 0)))
        watch_check_project(daemon);
    if (event->mask & IN_Q_OVERFLOW) {
        refresh_tree(daemon, overlay->project);
        project_events_recover(daemon, daemon->last_drain);
    }
    if (!dir)
        return;
    AUTO_REF struct node_ref shown = {overlay, dir->node ? node_ref(dir->node) : NULL};
    if (name && !(event->mask & IN_ISDIR))
        refresh_other_links(daemon, dir, name);
    if (name && strcmp(name, ".gitignore") == 0)
        usage_forget_rules(overlay);
    if (name)
        secrets_reconsider(overlay, dir, name);
    if (name && !pin_follows_project(overlay, dir, name, event->mask & IN_ISDIR)) {
        /* A pinned directory stays, but what is live in it comes and goes with the project's. */
        if (event->mask & IN_ISDIR && event->mask & NAME_EVENTS)
            handle_name_event(daemon, dir, name);
        return;
    }
    /* IN_IGNORED: the directory was removed, or its file system unmounted. */
    if (event->mask & IN_IGNORED || (name && secrets_notice_edit(overlay, name))) {
        refresh_tree(daemon, dir);
    } else if (event->mask & NAME_EVENTS) {
        handle_name_event(daemon, dir, event->name);
    } else {
        const struct lower *lower = name ? lower_find(dir, name) : dir;
        AUTO_REF struct node_ref changed = {overlay,
                                            lower && lower->node ? node_ref(lower->node) : NULL};
        if (changed.node)
            refresh_node(daemon, changed.node, false);
    }
    if (shown.node)
        project_events_add(daemon, shown.node, event);
}

static struct lower *shown_dir_of(struct daemon *daemon, const struct inotify_event *event)
{
    struct lower *dir = id_map_find(&daemon->watches, (uint64_t)event->wd);

    return dir && dir->node && dir_is_merged(dir->node) && !dentry_find(dir->node, event->name) &&
                   pin_follows_project(daemon->overlay, dir, event->name, true)
               ? dir
               : NULL;
}

/* Watches and working directories in a directory go with it when the user renames it. */
static void follow_rename(struct daemon *daemon, const struct inotify_event *from,
                          const struct inotify_event *to)
{
    if (from->mask != (IN_MOVED_FROM | IN_ISDIR) || from->cookie != to->cookie)
        return;
    struct lower *from_dir = shown_dir_of(daemon, from);
    struct lower *to_dir = shown_dir_of(daemon, to);
    struct lower *old = lower_find(from_dir, from->name);
    if (!old || !old->node || !to_dir || lower_find(to_dir, to->name))
        return;
    AUTO_REF struct node_ref moved = {daemon->overlay, node_ref(old->node)};
    if (!lower_follow_rename(daemon->overlay, old, to_dir, to->name))
        return;
    on_name_changed(daemon, from_dir->node, from->name);
    invalidate_name(daemon, to_dir->node, to->name);
    project_events_note_moved(daemon, (struct view_name){from_dir->node, from->name}, moved.node);
}

void watch_drain(struct daemon *daemon)
{
    _Alignas(struct inotify_event) char events[16 * 1024];
    int queued = 0;
    time_t start = time(NULL);

    /* Only what is there now, or a busy host would keep us from the kernel's requests. */
    ioctl(daemon->inotify_fd, FIONREAD, &queued);
    for (ssize_t length; queued > 0; queued -= (int)length) {
        length = read(daemon->inotify_fd, events, sizeof events);
        if (length <= 0)
            return;
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const void *)(events + at);
            at += (ssize_t)(sizeof *event + event->len);
            if (at < length)
                follow_rename(daemon, event, (const void *)(events + at));
            handle_event(daemon, event);
        }
    }
    daemon->last_drain = start - 1; /* the clock that stamps files runs a little behind */
}

void watch_start(struct daemon *daemon)
{
    daemon->inotify_fd = daemon->options.unwatched ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (daemon->inotify_fd < 0 && !daemon->options.unwatched)
        log_warning("cannot watch the project, so the view is slower; raise "
                    "fs.inotify.max_user_instances");
    daemon->last_drain = time(NULL) - 1;
    if (daemon->inotify_fd >= 0)
        watch_ancestors(daemon);
    /* What loading has opened has no watch yet. */
    lower_close_tree(daemon->overlay, daemon->overlay->project);
    daemon->overlay->observer = &OBSERVER;
    daemon->overlay->observer_context = daemon;
}

void watch_stop(struct daemon *daemon)
{
    lower_close_tree(daemon->overlay, daemon->overlay->project);
    daemon->overlay->observer = NULL;
    unwatch_ancestors(daemon);
    /*
     * Removing watches starts an SRCU grace period in the kernel, and closing waits for another.
     * That one is quick only if the first is over. If not, it takes several clock ticks.
     */
    if (daemon->inotify_fd >= 0)
        usleep(GRACE_PERIOD_US);
    close_fd(&daemon->inotify_fd);
}
