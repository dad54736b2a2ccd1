#include "review/export/quarantine.h"

#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/content.h"

#include <assert.h>
#include <endian.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define SESSION_GIT "session.git"
#define WORK_GIT "work.git"
#define BORROWED "borrowed"
#define CHECKED_PACK "checked.pack" /* beside the repositories, where no tool sandbox sees it */

enum {
    MAX_LOOSE_OBJECTS = 100, /* as git's fetch.unpackLimit */
    PACK_COUNT_AT = 8,
};

_Static_assert((int)MAX_OBJECT_STORES + 1 < (int)MAX_BORROWED,
               "the destination's stores must all fit");

static int put_file(const struct quarantine *quarantine, const char *dir, const char *name,
                    const char *text)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_CLOSE int fd =
        open_beneath(quarantine->tmpdir.fd, path, O_WRONLY | O_CREAT | O_EXCL, 0600);

    return fd < 0 ? fd : write_all(fd, text, strlen(text));
}

/* fast-import must not unpack: that would touch the session's copies to keep them fresh. */
static int make_repository(const struct quarantine *quarantine, const char *name,
                           const char *object_format)
{
    static const char *const dirs[] = {"refs", "objects/info", "objects/pack"};
    AUTO_FREE char *config =
        xasprintf("[core]\nrepositoryFormatVersion = 1\nbare = true\n"
                  "compression = 1\npackedGitWindowSize = 8m\npackedGitLimit = 32m\n"
                  "[extensions]\nobjectFormat = %s\n"
                  "[fastimport]\nunpackLimit = 0\n",
                  object_format);

    for (size_t i = 0; i < LENGTH(dirs); i++) {
        AUTO_FREE char *dir = xasprintf("%s/%s/%s", quarantine->tmpdir.dir, name, dirs[i]);
        int r = make_dirs(dir, 0700);
        if (r < 0)
            return r;
    }
    int r = put_file(quarantine, name, "HEAD", "ref: refs/heads/none\n");
    if (r < 0)
        return r;
    return put_file(quarantine, name, "config", config);
}

/* Makes `path` lead to the open file. `to_top` leads from there up to the quarantine. */
static int borrow(struct quarantine *quarantine, int fd, const char *path, const char *to_top)
{
    int own_fd = checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));

    if (own_fd < 0)
        return own_fd;
    assert(quarantine->borrowed_count < MAX_BORROWED);
    quarantine->borrowed[quarantine->borrowed_count++] = own_fd;
    AUTO_FREE char *target = xasprintf("%s/" BORROWED "/%d", to_top, own_fd);
    return checked(symlinkat(target, quarantine->tmpdir.fd, path));
}

/* Shows `source` as `name` in work.git. A missing source is skipped, as git would skip it. */
static int borrow_from_dest(struct quarantine *quarantine, const char *source, const char *name)
{
    AUTO_CLOSE int fd = checked(open(source, O_PATH | O_CLOEXEC));
    AUTO_FREE char *path = path_join(WORK_GIT, name);

    if (fd < 0)
        return fd == -ENOENT || fd == -EACCES ? 0 : fd;
    return borrow(quarantine, fd, path, "..");
}

/* Each alternate is listed, because in a tool sandbox the paths between them lead nowhere. */
static int add_dest_objects(struct quarantine *quarantine, const struct dest_repo *dest,
                            const char *pinned)
{
    AUTO_FREE char *objects = path_join(dest->common_dir, "objects");
    AUTO_FREE char *shallow = path_join(dest->common_dir, "shallow");
    AUTO_OWNED struct strvec stores = {0};
    AUTO_BUF struct buf alternates = {0};
    int r = borrow_from_dest(quarantine, shallow, "shallow");

    if (r < 0)
        return r;
    alternates_list(objects, &stores);
    if (pinned)
        vec_push(&stores, xstrdup(pinned));
    VEC_EACH (const char *, store, &stores) {
        AUTO_FREE char *name = xasprintf("store-%zu", store_at);
        add_git_line(&alternates, "../", name);
        r = borrow_from_dest(quarantine, store, name);
        if (r < 0)
            return r;
    }
    add_git_line(&alternates, "../../", SESSION_GIT "/objects");
    return put_file(quarantine, WORK_GIT, "objects/info/alternates", alternates.data);
}

static int copy_in(const struct quarantine *quarantine, int fd, const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);
    struct stat st;

    if (mkdirat(quarantine->tmpdir.fd, dir, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    AUTO_CLOSE int copy = open_beneath(quarantine->tmpdir.fd, path, O_WRONLY | O_CREAT, 0600);
    if (copy < 0)
        return copy;
    return fstat(fd, &st) < 0 ? negative_errno() : copy_contents(fd, copy, st.st_size);
}

static int add_object_file(struct quarantine *quarantine, struct changeset *changeset,
                           const char *path, const char *name)
{
    const int flags = FNM_PATHNAME | FNM_PERIOD;
    bool is_pack =
        fnmatch("pack/*.pack", name, flags) == 0 || fnmatch("pack/*.idx", name, flags) == 0;

    if (!is_pack && fnmatch("[0-9a-f][0-9a-f]/[0-9a-f]*", name, flags) != 0)
        return 0;
    AUTO_CLOSE int fd = side_open(changeset, SIDE_VIEW, path);
    /* A running session may have packed the object since. */
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    AUTO_FREE char *copy = path_join(SESSION_GIT "/objects", name);
    quarantine->has_session_objects = true;
    /* After `git gc` a pack is all of the history. */
    if (is_pack && quarantine->borrowed_count < MAX_BORROWED)
        return borrow(quarantine, fd, copy, "../../..");
    return copy_in(quarantine, fd, copy);
}

static int add_session_objects(struct quarantine *quarantine, const struct git_files *files)
{
    AUTO_FREE char *objects = path_join(files->common_dir, "objects");

    VEC_EACH (const struct touched_path *, touched, &files->changeset->touched_paths) {
        const char *name = path_beneath(touched->path, objects);
        if (!name || !S_ISREG(touched->now.st_mode) || (touched->data_in_lower && !touched->from))
            continue;
        int r = add_object_file(quarantine, files->changeset, touched->path, name);
        if (r < 0)
            return r;
    }
    return 0;
}

static int fill(struct quarantine *quarantine, const struct dest_repo *dest,
                const struct git_files *files, const char *pinned)
{
    /* A git on the host inherits no descriptor, so it reaches gym's own through /proc. */
    AUTO_FREE char *own_fds = realpath("/proc/self/fd", NULL);
    const char *object_format = dest_repo_config(dest, "extensions.objectformat") ?: "sha1";

    if (!own_fds || symlinkat(own_fds, quarantine->tmpdir.fd, BORROWED) < 0)
        return negative_errno();
    int r = make_repository(quarantine, SESSION_GIT, object_format);
    if (r < 0)
        return r;
    r = make_repository(quarantine, WORK_GIT, object_format);
    if (r < 0)
        return r;
    r = add_dest_objects(quarantine, dest, pinned);
    if (r < 0)
        return r;
    return files->changeset ? add_session_objects(quarantine, files) : 0;
}

static void point_git_at(struct quarantine *quarantine, const char *top,
                         const struct tool_sandbox *sandbox)
{
    free(quarantine->session_git.dir);
    free(quarantine->work_git.dir);
    quarantine->session_git =
        (struct git){path_join(top, SESSION_GIT), .is_bare = true, .sandbox = sandbox};
    quarantine->work_git =
        (struct git){path_join(top, WORK_GIT), .is_bare = true, .sandbox = sandbox};
}

int quarantine_open(const struct dest_repo *dest, const struct git_files *files, const char *pinned,
                    struct quarantine *quarantine)
{
    int r = tmpdir_open(&quarantine->tmpdir);

    if (r < 0)
        return r;
    r = fill(quarantine, dest, files, pinned);
    if (r < 0)
        return fail_errno(r, "cannot gather the session's commits in %s (TMPDIR)",
                          quarantine->tmpdir.dir);
    point_git_at(quarantine, quarantine->tmpdir.dir, NULL);
    return 0;
}

/* The name that was bound may have come to mean another file, even one outside the session. */
static bool is_shown(int fd, const struct tool_sandbox *sandbox)
{
    AUTO_FREE char *name = xasprintf(BORROWED "/%d", fd);
    struct stat meant;
    struct stat shown;

    return fstat(fd, &meant) == 0 &&
           fstatat(sandbox->root, name, &shown, AT_SYMLINK_NOFOLLOW) == 0 &&
           is_same_inode(&meant, &shown);
}

int quarantine_confine(struct quarantine *quarantine, const struct session *session)
{
    /* Messages wait here, since a mount that fails because its pack is gone is not worth one. */
    AUTO_CLOSE int log_fd = memory_file(NULL, 0);
    AUTO_TOOL_BINDS struct tool_bind_vec binds = {0};
    char messages[PIPE_BUF] = "";

    tool_binds_add(&binds, quarantine->session_git.dir, "/" SESSION_GIT, false);
    tool_binds_add(&binds, quarantine->work_git.dir, "/" WORK_GIT, true);
    for (size_t i = 0; i < quarantine->borrowed_count; i++) {
        /* A descriptor's own mount is in the host's namespace, so the file is bound by name. */
        AUTO_FREE char *source = realpath(fd_path(quarantine->borrowed[i]).text, NULL);
        AUTO_FREE char *target = xasprintf("/" BORROWED "/%d", quarantine->borrowed[i]);
        if (source)
            tool_binds_add(&binds, source, target, false);
    }
    point_git_at(quarantine, "/", &quarantine->sandbox);
    int r = tool_sandbox_open(session, &binds, "git", log_fd, &quarantine->sandbox);
    for (size_t i = 0; i < quarantine->borrowed_count; i++) {
        int fd = quarantine->borrowed[i];
        struct stat st;
        if (r == 0 ? !is_shown(fd, &quarantine->sandbox) : fstat(fd, &st) == 0 && st.st_nlink == 0)
            return EXPORT_RETRY;
    }
    if (pread_full(log_fd, messages, sizeof messages - 1, 0) > 0)
        log_forward(messages);
    return r;
}

int quarantine_check(const struct quarantine *quarantine)
{
    if (tool_sandbox_has_ended(&quarantine->sandbox))
        return fail(-EINTR, "git was killed while it read the session's objects");
    return 0;
}

void quarantine_close(struct quarantine *quarantine)
{
    tool_sandbox_close(&quarantine->sandbox);
    free(quarantine->session_git.dir);
    free(quarantine->work_git.dir);
    while (quarantine->borrowed_count > 0)
        close(quarantine->borrowed[--quarantine->borrowed_count]);
    tmpdir_remove(&quarantine->tmpdir);
}

int quarantine_temporary(const struct quarantine *quarantine)
{
    const struct tmpdir *tmpdir = &quarantine->tmpdir;
    int fd = open_beneath(tmpdir->fd, "temporary", O_RDWR | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fail_errno(fd, "cannot write in %s (TMPDIR)", tmpdir->dir);
    unlinkat(tmpdir->fd, "temporary", 0);
    return fd;
}

bool quarantine_session_wrote(const struct quarantine *quarantine, const char *id)
{
    return git_test(&quarantine->session_git, WORDS("cat-file", "-e", id), NULL, NULL);
}

char *quarantine_peel(const struct quarantine *quarantine, const char *name, const char *type)
{
    if (!name)
        return NULL;
    AUTO_FREE char *peeled = xasprintf("%s^{%s}", name, type);
    return git_id(&quarantine->work_git, WORDS("rev-parse", "--verify", "-q", peeled));
}

int quarantine_migrate(const struct quarantine *quarantine, const struct buf *revisions,
                       const struct dest_repo *dest)
{
    AUTO_CLOSE int pack = quarantine_temporary(quarantine);

    if (pack < 0)
        return pack;
    int r = git_to_file(&quarantine->work_git,
                        WORDS("pack-objects", "--revs", "--no-reuse-object", "--stdout", "-q"),
                        revisions, pack);
    if (r < 0)
        return r;
    /* --strict also refuses an object that names a missing one. */
    AUTO_FREE char *copy = path_join(quarantine->tmpdir.dir, CHECKED_PACK);
    r = git_from_file(&dest->git, WORDS(GIT_NO_SYNC, "index-pack", "--strict", "--stdin", copy),
                      pack);
    if (r < 0)
        return r;
    AUTO_CLOSE int checked_pack = open_regular(quarantine->tmpdir.fd, CHECKED_PACK);
    if (checked_pack < 0)
        return fail_errno(checked_pack, "cannot read %s", copy);

    uint32_t count = 0;
    pread_full(checked_pack, &count, sizeof count, PACK_COUNT_AT);
    bool stays_packed = be32toh(count) > MAX_LOOSE_OBJECTS;
    return git_from_file(
        &dest->git, stays_packed ? WORDS("index-pack", "--stdin") : WORDS("unpack-objects", "-q"),
        checked_pack);
}
