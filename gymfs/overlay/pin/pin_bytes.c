/* Getting a pinned file's bytes: from the project, from git, or from the session. */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/pin/pin_internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sendfile.h>

enum {
    /*
     * The user may edit a file in place while the view has it open, so a small one is read from a
     * copy in memory. A large one is checked before each read, with pin_fd_is_stale().
     */
    MAX_IN_MEMORY = 256 << 10
};

/* A link is named by a hash of its git directory's path, so that the session holds no ".git". */
char *pin_link_path(const struct pin *pin, const char *path)
{
    const char *inside = path;

    for (const char *at = path; (at = strstr(at, "objects/")); at++)
        inside = at;
    return xasprintf("%s/" PIN_LINKS_DIR "/%s-%016" PRIx64 "/%s", pin->session_dir, pin->name,
                     hash_bytes(path, (size_t)(inside - path)), inside + strlen("objects/"));
}

char *pin_lfs_path(const struct pin *pin, const struct pin_version *version, bool is_link)
{
    const struct pin_repository *repository = pin->repositories.items[version->repository];
    AUTO_FREE char *git_dir = path_from(pin->overlay->session->project, repository->common_dir);
    struct object_name name = object_id_name(&version->id);

    if (is_link)
        return xasprintf("%s/" PIN_LINKS_DIR "/" LFS_LINKS "/%s", pin->session_dir, name.text);
    return xasprintf("%s/lfs/objects/%.2s/%.2s/%s", git_dir, name.text, name.text + 2, name.text);
}

char *pin_links_of(const struct pin *pin, const struct pin_repository *repository)
{
    AUTO_FREE char *links = path_join(pin->session_dir, repository->links);

    return *repository->links && access(links, F_OK) == 0 ? TAKE_PTR(links) : NULL;
}

int pin_link(int fd, const char *path)
{
    int r = checked(linkat(AT_FDCWD, fd_path(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW));

    if (r != -ENOENT)
        return r;
    AUTO_FREE char *dir = path_dirname(path);
    return make_dirs(dir, 0700)
               ?: checked(linkat(AT_FDCWD, fd_path(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW));
}

static int open_temporary(const struct pin *pin, uint64_t size)
{
    int fd =
        size > MAX_IN_MEMORY ? openat(pin->dir_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;

    return fd >= 0 ? fd : memory_file(NULL, 0);
}

static int copy_part(int from, off_t offset, uint64_t size, int to)
{
    while (size > 0) {
        ssize_t length = sendfile(to, from, &offset, size);
        if (length <= 0)
            return length < 0 ? negative_errno() : -ENODATA;
        size -= (uint64_t)length;
    }
    return 0;
}

/* The links are read through the outermost repository, since a submodule's may be gone. */
static int copy_blob(const struct pin *pin, const struct pin_version *version, int to)
{
    struct pin_repository *repository = pin->repositories.items[version->repository];

    if (!repository->blobs) {
        const char *project = pin->overlay->session->project;
        AUTO_FREE char *git_dir = path_from(project, repository->common_dir);
        AUTO_FREE char *outermost = path_from(project, pin->repositories.items[0]->common_dir);
        AUTO_FREE char *links = pin_links_of(pin, repository);
        repository->blobs = blob_reader_new(git_dir, NULL);
        repository->linked_blobs = links ? blob_reader_new(outermost, links) : NULL;
    }
    int r = blob_reader_copy(repository->blobs, &version->id, to);
    return r == -ENODATA && repository->linked_blobs
               ? blob_reader_copy(repository->linked_blobs, &version->id, to)
               : r;
}

static int add_carriage_returns(int fd)
{
    AUTO_BUF struct buf lf = {0};
    AUTO_BUF struct buf crlf = {0};
    int r = read_back(fd, &lf);

    for (size_t i = 0; i < lf.length; i++) {
        if (lf.data[i] == '\n' && (i == 0 || lf.data[i - 1] != '\r'))
            buf_add_char(&crlf, '\r');
        buf_add_char(&crlf, lf.data[i]);
    }
    return r ?: pwrite_all(fd, crlf.data, crlf.length, 0);
}

int pin_open_lfs(const struct pin *pin, const struct pin_version *version)
{
    AUTO_FREE char *path = pin_lfs_path(pin, version, false);
    AUTO_FREE char *link = pin_lfs_path(pin, version, true);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 ? fd : checked(open(link, O_RDONLY | O_CLOEXEC));
}

static int fill(const struct pin *pin, const struct pin_version *version, int to)
{
    if (version->kind == PIN_BLOB)
        return copy_blob(pin, version, to);
    if (version->kind == PIN_BLOB_CRLF)
        return copy_blob(pin, version, to) ?: add_carriage_returns(to);
    AUTO_CLOSE int from =
        version->kind == PIN_LFS ? pin_open_lfs(pin, version) : pin_open_data(pin);
    return from < 0 ? from : copy_part(from, (off_t)version->offset, version->stat.size, to);
}

static int finish_copy(int fd, const struct pin_version *version)
{
    const struct timespec times[] = {version->stat.mtime, version->stat.mtime};

    return lseek(fd, 0, SEEK_SET) < 0 ? negative_errno() : checked(futimens(fd, times));
}

int pin_open_stored(struct pin *pin, const struct pin_version *version)
{
    AUTO_CLOSE int fd = open_temporary(pin, version->stat.size);

    return fd < 0 ? fd : fill(pin, version, fd) ?: finish_copy(fd, version) ?: take_fd(&fd);
}

bool pin_is_in_project(const struct pin *pin, const char *path, const struct pin_version *version)
{
    AUTO_CLOSE int fd = open_beneath(pin->overlay->project_fd, path, O_PATH | O_NOFOLLOW, 0);
    struct stat st;

    return fd >= 0 && fstat(fd, &st) == 0 && stat_data_matches(&version->stat, &st);
}

/* The status is taken after the copy, so that it also shows that nobody wrote meanwhile. */
static int open_in_project(const struct pin *pin, const char *path,
                           const struct pin_version *version)
{
    uint64_t size = version->stat.size;
    AUTO_CLOSE int fd = open_noatime(pin->overlay->project_fd, path);
    AUTO_CLOSE int copy = fd >= 0 && size <= MAX_IN_MEMORY ? memory_file(NULL, 0) : -1;
    struct stat st;

    if (fd < 0 || (copy >= 0 && copy_part(fd, 0, size, copy) < 0) || fstat(fd, &st) < 0 ||
        !stat_data_matches(&version->stat, &st))
        return -ESTALE;
    return copy < 0 ? take_fd(&fd) : finish_copy(copy, version) ?: take_fd(&copy);
}

int pin_open_version(struct pin *pin, const struct pin_entry *entry,
                     const struct pin_version *version)
{
    AUTO_FREE char *path = pin_entry_path(entry);
    /* What was saved may have been redacted. */
    int fd = version->kind == PIN_SAVED ? -ESTALE : open_in_project(pin, path, version);

    if (fd < 0)
        fd = pin_open_stored(pin, version);
    if (fd != -ENODATA && fd != -ENOENT)
        return fd;
    if (!pin->has_warned)
        log_warning("%s is pinned to a version that the repository no longer has; fetch the commit "
                    "that session %s began on, or stop and resume the session",
                    path, pin->overlay->session->name);
    pin->has_warned = true;
    io_error_note(-EIO);
    return -EIO;
}

bool pin_fd_is_stale(int fd, const struct pin_version *version)
{
    struct stat st;

    if (version->stat.size <= MAX_IN_MEMORY || fstat(fd, &st) < 0)
        return false;
    return st.st_ino == version->stat.ino && !stat_data_matches(&version->stat, &st);
}
