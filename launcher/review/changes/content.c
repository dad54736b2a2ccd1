#include "review/changes/content.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "overlay/overlay.h"

#include <fcntl.h>
#include <string.h>

/* An open version. Files are streamed; only a symlink's target or a kept base is in memory. */
struct content {
    int fd; /* negative if the contents are in `bytes` */
    struct buf bytes;
};

#define AUTO_CONTENT AUTO(content_close)

static void content_close(struct content *content)
{
    close_fd(&content->fd);
    buf_clear(&content->bytes);
}

struct stat_data content_stat_data(const struct change *change, enum version version)
{
    if (version == VERSION_BASE)
        return change->touched->base;
    if (version == VERSION_PROJECT)
        return stat_data_of(&change->project);
    return change->mode ? stat_data_of(&change->touched->now) : (struct stat_data){0};
}

/* For as long as the user leaves it alone, the base is the project's own entry. */
static enum version where_kept(const struct change *change, enum version version)
{
    bool is_in_project =
        change->project_is_base || stat_data_matches(&change->touched->base, &change->project);

    /* The bytes of a file that has only a new mode have moved with the project's file. */
    if (change->moved_to && content_is_untouched(change))
        return VERSION_PROJECT;
    return version == VERSION_BASE && is_in_project ? VERSION_PROJECT : version;
}

static int content_open(struct changeset *changeset, const struct change *change,
                        enum version version, struct content *content)
{
    AUTO_FREE char *target = NULL;

    version = where_kept(change, version);
    if (version == VERSION_BASE)
        return changeset_read_base(changeset, change->touched, &content->bytes);

    enum side side = version == VERSION_PROJECT ? SIDE_PROJECT : SIDE_VIEW;
    const char *path = side == SIDE_PROJECT ? change_project_path(change) : change->path;
    if (!S_ISLNK(content_stat_data(change, version).mode)) {
        content->fd = side_open(changeset, side, path);
        return content->fd < 0 ? content->fd : 0;
    }
    int r = side == SIDE_PROJECT ? side_read_link(changeset, side, path, &target) : 0;
    if (r < 0)
        return r;
    buf_add_string(&content->bytes, target ?: change->target);
    return 0;
}

static int load(struct content *content, size_t limit)
{
    struct stat st;

    if (content->fd < 0)
        return 0;
    if (fstat(content->fd, &st) < 0)
        return negative_errno();
    if ((uint64_t)st.st_size > limit)
        return -EFBIG;
    /* One byte more is asked for, so a file that has not changed needs no second read. */
    size_t room = (size_t)st.st_size + 1;
    ssize_t length = pread(content->fd, buf_reserve(&content->bytes, room), room, 0);
    if (length < 0 && errno != EINTR)
        return negative_errno();
    if (length == st.st_size) {
        buf_advance(&content->bytes, (size_t)st.st_size);
        return 0;
    }
    return read_all(content->fd, limit, &content->bytes);
}

/* Compares a version of one change with a version of another. Both have `size` bytes. */
static bool same_bytes(struct changeset *changeset, const struct change *left, enum version in_left,
                       const struct change *right, enum version in_right, size_t size)
{
    AUTO_CONTENT struct content a = {.fd = -1};
    AUTO_CONTENT struct content b = {.fd = -1};

    if (content_open(changeset, left, in_left, &a) < 0 ||
        content_open(changeset, right, in_right, &b) < 0)
        return false;
    if (a.fd >= 0 && b.fd >= 0)
        return same_contents(a.fd, b.fd) > 0;
    return load(&a, size) == 0 && load(&b, size) == 0 && buf_equal(&a.bytes, &b.bytes);
}

bool content_is_untouched(const struct change *change)
{
    return change->touched->data_in_lower && !change->touched->from;
}

bool content_same(struct changeset *changeset, const struct change *change, enum version a,
                  enum version b)
{
    struct stat_data left = content_stat_data(change, a);
    struct stat_data right = content_stat_data(change, b);

    if (!same_type(left.mode, right.mode))
        return false;
    if (!S_ISREG(left.mode) && !S_ISLNK(left.mode))
        return true;
    if (where_kept(change, a) == where_kept(change, b))
        return true;
    if ((a == VERSION_VIEW || b == VERSION_VIEW) && content_is_untouched(change))
        return true;
    return left.size == right.size &&
           (left.size == 0 || same_bytes(changeset, change, a, change, b, left.size));
}

bool content_differs(struct changeset *changeset, const struct change *old,
                     const struct change *new)
{
    uint64_t size = old->touched->base.size;

    return size != (uint64_t) new->touched->now.st_size ||
           !same_bytes(changeset, old, VERSION_BASE, new, VERSION_VIEW, size);
}

int content_copy(struct changeset *changeset, const struct change *change, enum version version,
                 int to)
{
    AUTO_CONTENT struct content content = {.fd = -1};
    struct stat st;
    int r = content_open(changeset, change, version, &content);

    if (r < 0)
        return r;
    if (content.fd < 0)
        return write_all(to, content.bytes.data, content.bytes.length);
    return fstat(content.fd, &st) < 0 ? negative_errno()
                                      : copy_contents(content.fd, to, st.st_size);
}

int content_read(struct changeset *changeset, const struct change *change, enum version version,
                 size_t limit, struct buf *out)
{
    AUTO_CONTENT struct content content = {.fd = -1};
    int r = content_open(changeset, change, version, &content);

    if (r < 0)
        return r;
    r = load(&content, limit);
    if (r < 0)
        return r;
    buf_add(out, content.bytes.data, content.bytes.length);
    return 0;
}

int content_save(int dir_fd, const char *name, struct changeset *changeset,
                 const struct change *change, enum version version, const struct buf *bytes)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fd;
    int r = bytes ? write_all(fd, bytes->data, bytes->length)
                  : content_copy(changeset, change, version, fd);
    if (r < 0)
        unlinkat(dir_fd, name, 0);
    return r < 0 ? r : take_fd(&fd);
}

int content_store(const struct tmpdir *dir, const char *name, struct changeset *changeset,
                  const struct change *change, enum version version)
{
    AUTO_CLOSE int fd =
        signals_waiting() ? -EINTR : content_save(dir->fd, name, changeset, change, version, NULL);

    return fd < 0 ? fd : 0;
}

enum {
    MAX_READ_SIZE = 64 << 20
};

int project_stat(int project_fd, const char *path, struct stat *st)
{
    *st = (struct stat){0};
    /* A single name has no directory above it that could be a symlink. */
    if (*path && !strchr(path, '/') && strcmp(path, "..") != 0) {
        int r = checked(fstatat(project_fd, path, st, AT_SYMLINK_NOFOLLOW));
        return r == -ENOENT ? 0 : r;
    }
    AUTO_CLOSE int fd = open_beneath(project_fd, path, O_PATH | O_NOFOLLOW, 0);
    if (fd == -ENOENT)
        return 0;
    if (fd == -ELOOP)
        return -ENOTDIR;
    return fd < 0 ? fd : checked(fstat(fd, st));
}

int project_side_stat(struct changeset *changeset, const char *path, struct stat *st)
{
    if (!changeset->before)
        return project_stat(changeset->project_fd, path, st);
    if (changeset_stat(changeset->before, path, st) < 0)
        *st = (struct stat){0};
    return 0;
}

mode_t side_mode(struct changeset *changeset, enum side side, const char *path)
{
    struct stat st;
    int r = side == SIDE_PROJECT ? project_side_stat(changeset, path, &st)
                                 : changeset_stat(changeset, path, &st);

    return r < 0 ? 0 : st.st_mode;
}

bool neither_side_has_file(struct changeset *changeset, const char *path)
{
    struct stat st;

    return !changeset->before && !changeset->overlay->pin && !changeset_find(changeset, path) &&
           project_stat(changeset->project_fd, path, &st) == 0 && !st.st_mode;
}

int side_open(struct changeset *changeset, enum side side, const char *path)
{
    if (side == SIDE_VIEW && neither_side_has_file(changeset, path))
        return -ENOENT;
    if (side == SIDE_VIEW || changeset->before) {
        int fd = changeset_open(side == SIDE_VIEW ? changeset : changeset->before, path);
        return fd == -ENOTDIR || fd == -ESTALE ? -ENOENT : fd;
    }
    mode_t mode = side_mode(changeset, side, path);
    if (!S_ISREG(mode))
        return mode ? -EINVAL : -ENOENT;
    return open_regular(changeset->project_fd, path);
}

int side_read(struct changeset *changeset, enum side side, const char *path, struct buf *out)
{
    AUTO_CLOSE int fd = side_open(changeset, side, path);

    return fd < 0 ? fd : read_all(fd, MAX_READ_SIZE, out);
}

int side_read_project(void *changeset, const char *path, struct buf *out)
{
    return side_read(changeset, SIDE_PROJECT, path, out);
}

int side_read_view(void *changeset, const char *path, struct buf *out)
{
    return side_read(changeset, SIDE_VIEW, path, out);
}

char *side_first_line(struct changeset *changeset, const char *path)
{
    AUTO_BUF struct buf text = {0};

    if (side_read(changeset, SIDE_VIEW, path, &text) < 0 || text.length == 0)
        return NULL;
    return xstrndup(text.data, strcspn(text.data, "\r\n"));
}

int side_read_link(struct changeset *changeset, enum side side, const char *path, char **target)
{
    if (side == SIDE_VIEW || changeset->before)
        return changeset_read_link(side == SIDE_VIEW ? changeset : changeset->before, path, target);

    AUTO_CLOSE int fd = open_beneath(changeset->project_fd, path, O_PATH | O_NOFOLLOW, 0);
    return fd < 0 ? fd : read_link(fd, "", target);
}
