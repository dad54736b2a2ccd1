/* Finds a version for a command that lacks the session's lock, while a daemon may be moving it. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>

enum {
    MAX_TRIES = 5
};

static int open_as(int dir_fd, const char *path, mode_t type, struct stat *st)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, path, O_PATH | O_NOFOLLOW, 0);
    int r = fd < 0 ? fd : checked(fstat(fd, st));

    if (r < 0)
        return r == -ENOTDIR || r == -ELOOP ? -ENOENT : r;
    if (!same_type(st->st_mode, type))
        return -ENOENT;
    return S_ISREG(type) ? checked(open(fd_path(fd).text, O_RDONLY | O_CLOEXEC)) : take_fd(&fd);
}

int version_open_saved(int session_fd, mode_t type, const struct written_version *version)
{
    AUTO_FREE char *path =
        xasprintf(HISTORY_DIR "/" HISTORY_FILES "/%s", saved_version_name(version->id).text);
    struct stat st;
    AUTO_CLOSE int fd = open_as(session_fd, path, type, &st);

    if (fd < 0)
        return fd;
    return (uint64_t)st.st_size < version->size ? -ENOENT : take_fd(&fd);
}

static int open_in_view(const struct version_reader *reader, mode_t type,
                        const struct written_version *version)
{
    const struct node *node = id_map_find(&reader->nodes, version->id);
    struct stat st;

    if (!node)
        return -ENOENT;
    AUTO_FREE char *path = node_path(node->names->dir, node->names->name);
    AUTO_CLOSE int fd = open_as(reader->live->upper_fd, path, type, &st);
    struct written_version now = node_version(node);
    if (fd < 0)
        return fd;
    return version_may_be(&now, &st) && now.size >= version->size ? take_fd(&fd) : -ENOENT;
}

int version_open(struct version_reader *reader, mode_t type, const struct written_version *version)
{
    for (int loads = 0;; loads++) {
        int fd = version_open_saved(reader->session->dir_fd, type, version);
        if (fd == -ENOENT && reader->live)
            fd = open_in_view(reader, type, version);
        if (fd != -ENOENT)
            return fd;
        if (reader->live && (loads == MAX_TRIES || !session_is_running(reader->session)))
            return -ENODATA;
        version_reader_clear(reader);
        int r = overlay_open(reader->session, OVERLAY_READ_STORED, &reader->live);
        if (r < 0)
            return r;
        versions_in_view(reader->live, &reader->nodes);
    }
}

void version_reader_clear(struct version_reader *reader)
{
    id_map_clear(&reader->nodes);
    overlay_close(&reader->live);
}
