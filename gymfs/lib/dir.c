#include "lib/dir.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

int list_dir(int dir_fd, const char *path, struct strvec *names)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, path, O_RDONLY | O_DIRECTORY, 0);
    _Alignas(struct dirent64) char block[32 * 1024];
    ssize_t length;

    if (fd < 0)
        return fd;
    while ((length = getdents64(fd, block, sizeof block)) > 0) {
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *item = (const void *)(block + at);
            if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
                vec_push(names, xstrdup(item->d_name));
            at += item->d_reclen;
        }
    }
    return checked((int)length);
}

int list_path(const char *path, struct strvec *names)
{
    AUTO_CLOSE int fd = checked(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));

    return fd < 0 ? fd : list_dir(fd, "", names);
}

int make_dirs(const char *path, mode_t mode)
{
    AUTO_FREE char *prefix = xasprintf("%s/", path);

    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(prefix, F_OK) < 0 && mkdir(prefix, mode) < 0 && errno != EEXIST)
            return negative_errno();
        *slash = '/';
    }
    return 0;
}

int make_and_open_dir(int dir_fd, const char *name)
{
    if (mkdirat(dir_fd, name, 0700) < 0)
        return negative_errno();
    return open_beneath(dir_fd, name, O_RDONLY | O_DIRECTORY, 0);
}

/*
 * An owner may have made a directory read-only. `name` is one, so no link is followed. Someone
 * else's may be writable all the same, so a failure is left for the removal to find.
 */
static void make_writable(int dir_fd, const char *name)
{
    UNUSED int r = fchmodat(dir_fd, name, 0700, 0);
}

/* Removes what can go at once, and adds the directories that are not empty to `remaining`. */
static int remove_leaves(int dir_fd, struct strvec *remaining)
{
    AUTO_OWNED struct strvec names = {0};
    int r = list_dir(dir_fd, "", &names);

    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT)
            continue;
        if (errno == EISDIR && unlinkat(dir_fd, name, AT_REMOVEDIR) == 0)
            continue;
        if (errno != ENOTEMPTY)
            return negative_errno();
        make_writable(dir_fd, name);
        vec_push(remaining, xstrdup(name));
    }
    return 0;
}

static int step_into(int *fd, const char *name)
{
    int next = checked(openat(*fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));

    if (next < 0)
        return next;
    close_fd(fd);
    *fd = next;
    return 0;
}

static int enter_dir(int *fd, struct strvec *todo)
{
    int r = step_into(fd, todo->items[todo->count - 1]);

    if (r < 0)
        return r;
    vec_push(todo, xstrdup(""));
    return remove_leaves(*fd, todo);
}

static int leave_dir(int *fd, struct strvec *todo)
{
    free(vec_pop(todo));
    AUTO_FREE char *name = vec_pop(todo);
    int r = step_into(fd, "..");

    if (r < 0)
        return r;
    return checked(unlinkat(*fd, name, AT_REMOVEDIR));
}

/*
 * One descriptor and no recursion, whatever the depth. `todo` holds the directories still to enter;
 * an entered one stays there, under an empty string that marks the way back up.
 */
int empty_dir(int dir_fd)
{
    AUTO_OWNED struct strvec todo = {0};
    AUTO_CLOSE int fd = open_beneath(dir_fd, "", O_PATH | O_DIRECTORY, 0);

    if (fd < 0)
        return fd;
    int r = remove_leaves(fd, &todo);
    while (r == 0 && todo.count > 0)
        r = *todo.items[todo.count - 1] ? enter_dir(&fd, &todo) : leave_dir(&fd, &todo);
    return r;
}

int remove_tree(int dir_fd, const char *name)
{
    int r = checked(unlinkat(dir_fd, name, 0));

    if (r != -EISDIR)
        return r == -ENOENT ? 0 : r;
    make_writable(dir_fd, name);
    AUTO_CLOSE int fd = open_beneath(dir_fd, name, O_PATH | O_DIRECTORY, 0);
    if (fd < 0)
        return fd;
    r = empty_dir(fd);
    if (r < 0)
        return r;
    return checked(unlinkat(dir_fd, name, AT_REMOVEDIR));
}

bool is_dependency_dir(const char *name)
{
    static const char *const names[] = {
        "node_modules",  "bower_components",
        ".pnpm-store",   "vendor",
        "site-packages", ".venv",
        "venv",          ".tox",
        ".nox",          "deps",
        "Pods",
    };

    return IS_ONE_OF(name, names);
}

static unsigned type_of(DIR *listing, const struct dirent *entry)
{
    struct stat st;

    if (entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(listing), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        return IFTODT(st.st_mode);
    return entry->d_type;
}

static bool should_enter(const char *name)
{
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, ".git") != 0;
}

static void search_dir(const char *top, const char *dir, bool (*wanted)(const char *, bool),
                       struct strvec *paths, struct strvec *subdirs)
{
    AUTO_FREE char *place = path_join(top, dir);
    DIR *listing = opendir(place);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        unsigned type = type_of(listing, entry);
        if (type == DT_DIR ? should_enter(entry->d_name) : wanted(entry->d_name, type == DT_LNK))
            vec_push(type == DT_DIR ? subdirs : paths, path_join(dir, entry->d_name));
    }
    closedir(listing);
}

void find_files(const char *top, size_t depth, bool (*wanted)(const char *name, bool is_link),
                struct strvec *paths)
{
    AUTO_OWNED struct strvec dirs = {0};

    vec_push(&dirs, xstrdup(""));
    for (size_t next = 0; depth > 0 && next < dirs.count; depth--) {
        for (size_t level_end = dirs.count; next < level_end; next++)
            search_dir(top, dirs.items[next], wanted, paths, &dirs);
    }
}

bool wants_symlinks(UNUSED const char *name, bool is_link)
{
    return is_link;
}
