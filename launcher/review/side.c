#include "review/side.h"

#include "base/alloc.h"
#include "base/file.h"

#include <fcntl.h>
#include <string.h>

enum {
    LARGEST_READ = 64 << 20
};

int host_stat(int project_fd, const char *path, struct stat *st)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, path, O_PATH | O_NOFOLLOW, 0);

    *st = (struct stat){0};
    if (fd == -ENOENT)
        return 0;
    if (fd == -ELOOP)
        return -ENOTDIR;
    return fd < 0 ? fd : checked(fstat(fd, st));
}

mode_t side_mode(struct snapshot *snapshot, enum side side, const char *path)
{
    struct stat st;
    int r = side == SIDE_HOST ? host_stat(snapshot->project_fd, path, &st)
                              : snapshot_stat(snapshot, path, &st);

    return r < 0 ? 0 : st.st_mode;
}

int side_open(struct snapshot *snapshot, enum side side, const char *path)
{
    if (side == SIDE_VIEW) {
        int fd = snapshot_open(snapshot, path);
        return fd == -ENOTDIR || fd == -ESTALE ? -ENOENT : fd;
    }
    mode_t mode = side_mode(snapshot, side, path);
    if (!S_ISREG(mode))
        return mode ? -EINVAL : -ENOENT;
    return open_regular(snapshot->project_fd, path);
}

int side_read(struct snapshot *snapshot, enum side side, const char *path, struct buf *out)
{
    AUTO_CLOSE int fd = side_open(snapshot, side, path);

    return fd < 0 ? fd : read_all(fd, LARGEST_READ, out);
}

int side_read_host(void *snapshot, const char *path, struct buf *out)
{
    return side_read(snapshot, SIDE_HOST, path, out);
}

int side_read_view(void *snapshot, const char *path, struct buf *out)
{
    return side_read(snapshot, SIDE_VIEW, path, out);
}

char *side_first_line(struct snapshot *snapshot, const char *path)
{
    AUTO_BUF struct buf text = {0};

    if (side_read(snapshot, SIDE_VIEW, path, &text) < 0 || text.length == 0)
        return NULL;
    return xstrndup(text.data, strcspn(text.data, "\r\n"));
}

int side_read_link(struct snapshot *snapshot, enum side side, const char *path, char **target)
{
    if (side == SIDE_VIEW)
        return snapshot_read_link(snapshot, path, target);

    AUTO_CLOSE int fd = open_beneath(snapshot->project_fd, path, O_PATH | O_NOFOLLOW, 0);
    return fd < 0 ? fd : read_link(fd, "", target);
}

/* vfat and NTFS drop the dots and spaces that end a name, and know a short one as well. */
static bool is_dot_git(const char *name, const char *end)
{
    static const char *const SPELLINGS[] = {".git", "git~1"};

    while (end > name && (end[-1] == '.' || end[-1] == ' '))
        end--;
    for (size_t i = 0; i < LENGTH(SPELLINGS); i++) {
        size_t length = strlen(SPELLINGS[i]);
        if ((size_t)(end - name) == length && strncasecmp(name, SPELLINGS[i], length) == 0)
            return true;
    }
    return false;
}

const char *after_dot_git(const char *path)
{
    for (const char *name = path;;) {
        const char *end = strchrnul(name, '/');
        if (is_dot_git(name, end))
            return end;
        if (!*end)
            return NULL;
        name = end + 1;
    }
}
