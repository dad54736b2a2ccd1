#include "review/export/quarantine_objects.h"

#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/content.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define ALTERNATES "lent"

_Static_assert((int)MAX_OBJECT_STORES < (int)MAX_ALTERNATES, "all of the target's must fit");

static int put_file(const struct quarantine_objects *store, const char *dir, const char *name,
                    const char *text)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_CLOSE int fd = open_beneath(store->scratch.fd, path, O_WRONLY | O_CREAT | O_EXCL, 0600);

    return fd < 0 ? fd : write_all(fd, text, strlen(text));
}

/* fast-import must not unpack: that would touch the session's copies to keep them fresh. */
static int make_repository(const struct quarantine_objects *store, const char *name,
                           const char *format)
{
    static const char *const dirs[] = {"refs", "objects/info", "objects/pack"};
    AUTO_FREE char *config =
        xasprintf("[core]\nrepositoryFormatVersion = 1\nbare = true\n"
                  "compression = 1\npackedGitWindowSize = 8m\npackedGitLimit = 32m\n"
                  "[extensions]\nobjectFormat = %s\n"
                  "[fastimport]\nunpackLimit = 0\n",
                  format);
    int r = 0;

    for (size_t i = 0; r == 0 && i < LENGTH(dirs); i++) {
        AUTO_FREE char *dir = xasprintf("%s/%s/%s", store->scratch.dir, name, dirs[i]);
        r = make_dirs(dir, 0700);
    }
    if (r == 0)
        r = put_file(store, name, "HEAD", "ref: refs/heads/none\n");
    return r < 0 ? r : put_file(store, name, "config", config);
}

/* A git on the host inherits no descriptor, so it reaches gym's own through /proc. */
static int link_descriptors(const struct quarantine_objects *store)
{
    AUTO_FREE char *own = realpath("/proc/self/fd", NULL);

    return own ? checked(symlinkat(own, store->scratch.fd, ALTERNATES)) : negative_errno();
}

/* Makes `path` lead to the open file. `way_up` leads from there to the scratch folder. */
static int lend(struct quarantine_objects *store, int fd, const char *path, const char *way_up)
{
    int alternates = checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));

    if (alternates < 0)
        return alternates;
    store->alternates[store->alternates_count++] = alternates;
    AUTO_FREE char *dest = xasprintf("%s/" ALTERNATES "/%d", way_up, alternates);
    return checked(symlinkat(dest, store->scratch.fd, path));
}

/* git does without what is missing, so that is passed over. */
static int lend_to_bench(struct quarantine_objects *store, const char *source, const char *name)
{
    AUTO_CLOSE int fd = checked(open(source, O_PATH | O_CLOEXEC));
    AUTO_FREE char *path = path_join(WORK_GIT, name);

    if (fd < 0)
        return fd == -ENOENT || fd == -EACCES ? 0 : fd;
    return lend(store, fd, path, "..");
}

/* Each store is listed, because in a tool sandbox the paths by which they name one another lead
 * nowhere. */
static int take_target(struct quarantine_objects *store, const struct dest_repo *dest)
{
    AUTO_FREE char *objects = path_join(dest->common_dir, "objects");
    AUTO_FREE char *shallow = path_join(dest->common_dir, "shallow");
    AUTO_OWNED struct strvec stores = {0};
    AUTO_BUF struct buf alternates = {0};
    int r = lend_to_bench(store, shallow, "shallow");

    alternates_list(objects, &stores);
    for (size_t i = 0; r == 0 && i < stores.count; i++) {
        AUTO_FREE char *name = xasprintf("store-%zu", i);
        AUTO_FREE char *line = xasprintf("../%s\n", name);
        buf_add_string(&alternates, line);
        r = lend_to_bench(store, stores.items[i], name);
    }
    buf_add_string(&alternates, "../../" SESSION_GIT "/objects\n");
    return r < 0 ? r : put_file(store, WORK_GIT, "objects/info/alternates", alternates.data);
}

static int copy_in(const struct quarantine_objects *store, int fd, const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);
    struct stat st;

    if (mkdirat(store->scratch.fd, dir, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    AUTO_CLOSE int copy = open_beneath(store->scratch.fd, path, O_WRONLY | O_CREAT, 0600);
    if (copy < 0)
        return copy;
    return fstat(fd, &st) < 0 ? negative_errno() : copy_contents(fd, copy, st.st_size);
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_PATHNAME | FNM_PERIOD) == 0;
}

static int take_file(struct quarantine_objects *store, struct changeset *changeset,
                     const char *path, const char *name)
{
    bool is_pack = matches("pack/*.pack", name) || matches("pack/*.idx", name);

    if (!is_pack && !matches("[0-9a-f][0-9a-f]/[0-9a-f]*", name))
        return 0;
    AUTO_CLOSE int fd = side_open(changeset, SIDE_VIEW, path);
    /* A running session may have packed it since. */
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    AUTO_FREE char *copy = path_join(SESSION_GIT "/objects", name);
    store->has_session_objects = true;
    /* After `git gc` a pack is all of the history. */
    if (is_pack && store->alternates_count < MAX_ALTERNATES)
        return lend(store, fd, copy, "../../..");
    return copy_in(store, fd, copy);
}

static int take_objects(struct quarantine_objects *store, const struct git_files *files)
{
    AUTO_FREE char *objects = path_join(files->common_dir, "objects");

    VEC_EACH (const struct touched_path *, touched, &files->changeset->touched_paths) {
        const char *name = path_beneath(touched->path, objects);
        if (!name || !S_ISREG(touched->now.st_mode) || (touched->data_in_lower && !touched->from))
            continue;
        int r = take_file(store, files->changeset, touched->path, name);
        if (r < 0)
            return r;
    }
    return 0;
}

int quarantine_objects_gather(const struct dest_repo *dest, const struct git_files *files,
                              struct quarantine_objects *store)
{
    int r = tmpdir_open(&store->scratch);

    if (r < 0)
        return r;
    r = link_descriptors(store);
    if (r == 0)
        r = make_repository(store, SESSION_GIT, dest->format);
    if (r == 0)
        r = make_repository(store, WORK_GIT, dest->format);
    if (r == 0)
        r = take_target(store, dest);
    if (r == 0 && files->changeset)
        r = take_objects(store, files);
    return r < 0 ? fail_errno(r, "cannot gather the session's commits in %s (TMPDIR)",
                              store->scratch.dir)
                 : 0;
}

static void bind_repository(const struct quarantine_objects *store, bool writable, const char *name,
                            struct tool_bind_vec *binds)
{
    AUTO_FREE char *source = path_join(store->scratch.dir, name);
    AUTO_FREE char *dest = path_join("/", name);

    tool_binds_add(binds, source, dest, writable);
}

/* By name: a descriptor's own mount is in the host's namespace, and cannot be copied. */
static void bind_alternate(int fd, struct tool_bind_vec *binds)
{
    AUTO_FREE char *source = realpath(fd_path(fd).text, NULL);
    AUTO_FREE char *dest = xasprintf("/" ALTERNATES "/%d", fd);

    if (source)
        tool_binds_add(binds, source, dest, false);
}

/* The name may have come to mean another file meanwhile, and even one outside the session. */
static bool is_shown(int fd, const struct tool_sandbox *sandbox)
{
    AUTO_FREE char *name = xasprintf(ALTERNATES "/%d", fd);
    struct stat meant;
    struct stat shown;

    return fstat(fd, &meant) == 0 &&
           fstatat(sandbox->root, name, &shown, AT_SYMLINK_NOFOLLOW) == 0 &&
           is_same_inode(&meant, &shown);
}

static bool is_deleted(int fd)
{
    struct stat st;

    return fstat(fd, &st) == 0 && st.st_nlink == 0;
}

static void pass_on_messages(int log_fd)
{
    char text[PIPE_BUF] = "";

    if (pread_full(log_fd, text, sizeof text - 1, 0) > 0)
        log_forward(text);
}

int quarantine_objects_confine(const struct quarantine_objects *store,
                               const struct session *session, struct tool_sandbox *sandbox)
{
    /* A mount that fails because its pack is gone is not worth a message. */
    AUTO_CLOSE int log_fd = memory_file(NULL, 0);
    AUTO_TOOL_BINDS struct tool_bind_vec binds = {0};

    bind_repository(store, false, SESSION_GIT, &binds);
    bind_repository(store, true, WORK_GIT, &binds);
    for (size_t i = 0; i < store->alternates_count; i++)
        bind_alternate(store->alternates[i], &binds);
    int r = tool_sandbox_open(session, &binds, "git", log_fd, sandbox);
    for (size_t i = 0; i < store->alternates_count; i++) {
        if (r == 0 ? !is_shown(store->alternates[i], sandbox) : is_deleted(store->alternates[i]))
            return -EAGAIN;
    }
    pass_on_messages(log_fd);
    return r;
}

void quarantine_objects_remove(struct quarantine_objects *store)
{
    while (store->alternates_count > 0)
        close(store->alternates[--store->alternates_count]);
    tmpdir_remove(&store->scratch);
}
