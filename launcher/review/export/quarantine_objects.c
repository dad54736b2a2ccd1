#include "review/export/quarantine_objects.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/tree_reader.h"
#include "run/spec/alternates.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define LENT "lent"

_Static_assert((int)MAX_OBJECT_STORES < (int)MOST_LENT, "all of the target's must fit");

static int put_file(const struct stock *stock, const char *dir, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_CLOSE int fd = open_beneath(stock->scratch.fd, path, O_WRONLY | O_CREAT | O_EXCL, 0600);

    return fd < 0 ? fd : write_all(fd, text, strlen(text));
}

/* fast-import must not unpack: that would touch the session's copies to keep them fresh. */
static int make_repository(const struct stock *stock, const char *name, const char *format)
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
        AUTO_FREE char *dir = xasprintf("%s/%s/%s", stock->scratch.dir, name, dirs[i]);
        r = make_dirs(dir, 0700);
    }
    if (r == 0)
        r = put_file(stock, name, "HEAD", "ref: refs/heads/none\n");
    return r < 0 ? r : put_file(stock, name, "config", config);
}

/* A git on the host inherits no descriptor, so it reaches gym's own through /proc. */
static int link_descriptors(const struct stock *stock)
{
    AUTO_FREE char *own = realpath("/proc/self/fd", NULL);

    return own ? checked(symlinkat(own, stock->scratch.fd, LENT)) : negative_errno();
}

/* Makes `path` lead to the open file. `way_up` leads from there to the scratch folder. */
static int lend(struct stock *stock, int fd, const char *path, const char *way_up)
{
    int lent = checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));

    if (lent < 0)
        return lent;
    stock->lent[stock->lent_count++] = lent;
    AUTO_FREE char *target = xasprintf("%s/" LENT "/%d", way_up, lent);
    return checked(symlinkat(target, stock->scratch.fd, path));
}

/* git does without what is missing, so that is passed over. */
static int lend_to_bench(struct stock *stock, const char *source, const char *name)
{
    AUTO_CLOSE int fd = checked(open(source, O_PATH | O_CLOEXEC));
    AUTO_FREE char *path = path_join(BENCH, name);

    if (fd < 0)
        return fd == -ENOENT || fd == -EACCES ? 0 : fd;
    return lend(stock, fd, path, "..");
}

/* Each store is listed, because in a cell the paths by which they name one another lead nowhere. */
static int take_target(struct stock *stock, const struct target *target)
{
    AUTO_FREE char *objects = path_join(target->common_dir, "objects");
    AUTO_FREE char *shallow = path_join(target->common_dir, "shallow");
    AUTO_STRINGS struct vec stores = {0};
    AUTO_BUF struct buf alternates = {0};
    int r = lend_to_bench(stock, shallow, "shallow");

    alternates_list(objects, &stores);
    for (size_t i = 0; r == 0 && i < stores.count; i++) {
        AUTO_FREE char *name = xasprintf("store-%zu", i);
        AUTO_FREE char *line = xasprintf("../%s\n", name);
        buf_add_string(&alternates, line);
        r = lend_to_bench(stock, stores.items[i], name);
    }
    buf_add_string(&alternates, "../../" THEIRS "/objects\n");
    return r < 0 ? r : put_file(stock, BENCH, "objects/info/alternates", alternates.data);
}

static int copy_in(const struct stock *stock, int fd, const char *path)
{
    AUTO_FREE char *dir = path_parent(path);
    struct stat st;

    if (mkdirat(stock->scratch.fd, dir, 0700) < 0 && errno != EEXIST)
        return negative_errno();
    AUTO_CLOSE int copy = open_beneath(stock->scratch.fd, path, O_WRONLY | O_CREAT, 0600);
    if (copy < 0)
        return copy;
    return fstat(fd, &st) < 0 ? negative_errno() : copy_contents(fd, copy, st.st_size);
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_PATHNAME | FNM_PERIOD) == 0;
}

static int take_file(struct stock *stock, struct snapshot *snapshot, const char *path,
                     const char *name)
{
    bool is_pack = matches("pack/*.pack", name) || matches("pack/*.idx", name);

    if (!is_pack && !matches("[0-9a-f][0-9a-f]/[0-9a-f]*", name))
        return 0;
    AUTO_CLOSE int fd = side_open(snapshot, SIDE_VIEW, path);
    /* A running session may have packed it since. */
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    AUTO_FREE char *copy = path_join(THEIRS "/objects", name);
    stock->has_session_objects = true;
    /* After `git gc` a pack is all of the history. */
    if (is_pack && stock->lent_count < MOST_LENT)
        return lend(stock, fd, copy, "../../..");
    return copy_in(stock, fd, copy);
}

static int take_objects(struct stock *stock, const struct git_files *files)
{
    AUTO_FREE char *objects = path_join(files->common_dir, "objects");

    VEC_EACH (const struct delta *, delta, &files->snapshot->deltas) {
        const char *name = path_beneath(delta->path, objects);
        if (!name || !S_ISREG(delta->now.st_mode) || (delta->borrowed && !delta->from))
            continue;
        int r = take_file(stock, files->snapshot, delta->path, name);
        if (r < 0)
            return r;
    }
    return 0;
}

int stock_gather(const struct target *target, const struct git_files *files, struct stock *stock)
{
    int r = scratch_open(&stock->scratch);

    if (r < 0)
        return r;
    r = link_descriptors(stock);
    if (r == 0)
        r = make_repository(stock, THEIRS, target->format);
    if (r == 0)
        r = make_repository(stock, BENCH, target->format);
    if (r == 0)
        r = take_target(stock, target);
    if (r == 0 && files->snapshot)
        r = take_objects(stock, files);
    return r < 0 ? fail_errno(r, "cannot gather the session's commits in %s (TMPDIR)",
                              stock->scratch.dir)
                 : 0;
}

static void plan_repository(const struct stock *stock, enum mount_kind kind, const char *name,
                            struct plan *plan)
{
    AUTO_FREE char *source = path_join(stock->scratch.dir, name);
    AUTO_FREE char *target = path_join("/", name);

    plan_mount(plan, kind, source, target);
}

/* By name: a descriptor's own mount is in the host's namespace, and cannot be copied. */
static void plan_lent(int fd, struct plan *plan)
{
    AUTO_FREE char *source = realpath(fd_path(fd).text, NULL);
    AUTO_FREE char *target = xasprintf("/" LENT "/%d", fd);

    if (source)
        plan_mount(plan, MOUNT_READ_ONLY, source, target);
}

/* The name may have come to mean another file meanwhile, and even one outside the session. */
static bool is_shown(int fd, const struct cell *cell)
{
    AUTO_FREE char *name = xasprintf(LENT "/%d", fd);
    struct stat meant;
    struct stat shown;

    return fstat(fd, &meant) == 0 && fstatat(cell->root, name, &shown, AT_SYMLINK_NOFOLLOW) == 0 &&
           is_same_inode(&meant, &shown);
}

static bool is_deleted(int fd)
{
    struct stat st;

    return fstat(fd, &st) == 0 && st.st_nlink == 0;
}

static void pass_on_messages(int log_fd)
{
    char text[PIPE_BUF];
    ssize_t length = pread_full(log_fd, text, sizeof text, 0);

    if (length > 0)
        write_all(STDERR_FILENO, text, (size_t)length);
}

int stock_confine(const struct stock *stock, const struct session *session, struct cell *cell)
{
    /* A mount that fails because its pack is gone is not worth a message. */
    AUTO_CLOSE int log_fd = memory_file(NULL, 0);
    AUTO_PLAN struct plan plan;

    cell_plan(session, &plan);
    plan_repository(stock, MOUNT_READ_ONLY, THEIRS, &plan);
    plan_repository(stock, MOUNT_READ_WRITE, BENCH, &plan);
    for (size_t i = 0; i < stock->lent_count; i++)
        plan_lent(stock->lent[i], &plan);
    int r = cell_open(&plan, "git", log_fd, cell);
    for (size_t i = 0; i < stock->lent_count; i++) {
        if (r == 0 ? !is_shown(stock->lent[i], cell) : is_deleted(stock->lent[i]))
            return -EAGAIN;
    }
    pass_on_messages(log_fd);
    return r;
}

void stock_remove(struct stock *stock)
{
    while (stock->lent_count > 0)
        close(stock->lent[--stock->lent_count]);
    scratch_remove(&stock->scratch);
}
