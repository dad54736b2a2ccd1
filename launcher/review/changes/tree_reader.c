#include "review/changes/tree_reader.h"

#include "lib/alloc.h"
#include "lib/file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

enum {
    MAX_READ = 64 << 20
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

mode_t side_mode(struct changeset *changeset, enum side side, const char *path)
{
    struct stat st;
    int r = side == SIDE_HOST ? host_stat(changeset->project_fd, path, &st)
                              : changeset_stat(changeset, path, &st);

    return r < 0 ? 0 : st.st_mode;
}

int side_open(struct changeset *changeset, enum side side, const char *path)
{
    if (side == SIDE_VIEW) {
        int fd = changeset_open(changeset, path);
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

    return fd < 0 ? fd : read_all(fd, MAX_READ, out);
}

int side_read_host(void *changeset, const char *path, struct buf *out)
{
    return side_read(changeset, SIDE_HOST, path, out);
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
    if (side == SIDE_VIEW)
        return changeset_read_link(changeset, path, target);

    AUTO_CLOSE int fd = open_beneath(changeset->project_fd, path, O_PATH | O_NOFOLLOW, 0);
    return fd < 0 ? fd : read_link(fd, "", target);
}

/* git's come first. vfat and NTFS know a short name too. */
static const char *const STORES[] = {
    ".git",   "git~1", ".jj",  ".hg",      ".sl",       ".svn",     ".bzr", ".pijul",
    "_darcs", "_MTN",  ".got", ".plastic", ".fslckout", "_FOSSIL_", ".fos",
};

enum {
    GIT_SPELLINGS = 2
};

/* Fossil's stores are SQLite databases, which come with side files. */
static bool is_fossil(const char *name, size_t length)
{
    static const char *const patterns[] = {
        "?*.fossil",         "?*.fossil-wal", "?*.fossil-shm",
        "?*.fossil-journal", ".fslckout-*",   "_FOSSIL_-*",
    };

    if (!memmem(name, length, ".f", 2) && *name != '_')
        return false;
    AUTO_FREE char *whole = xstrndup(name, length);
    for (size_t i = 0; i < LENGTH(patterns); i++) {
        if (fnmatch(patterns[i], whole, 0) == 0)
            return true;
    }
    return false;
}

/* Those file systems also drop the dots and spaces that end a name. */
static bool is_store(const char *name, size_t length, bool only_git)
{
    while (length > 0 && (name[length - 1] == '.' || name[length - 1] == ' '))
        length--;
    for (size_t i = 0; i < (only_git ? GIT_SPELLINGS : LENGTH(STORES)); i++) {
        if (length == strlen(STORES[i]) && strncasecmp(name, STORES[i], length) == 0)
            return true;
    }
    return !only_git && is_fossil(name, length);
}

static const char *after_first(const char *path, bool only_git)
{
    for (const char *name = path;;) {
        const char *end = strchrnul(name, '/');
        if (is_store(name, (size_t)(end - name), only_git))
            return end;
        if (!*end)
            return NULL;
        name = end + 1;
    }
}

const char *after_dot_git(const char *path)
{
    return after_first(path, true);
}

const char *after_store(const char *path)
{
    return after_first(path, false);
}
