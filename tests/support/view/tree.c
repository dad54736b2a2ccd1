#include "tree.h"

#include "files.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"

#include <dirent.h>
#include <inttypes.h>

static uint64_t hash_file(int dir_fd, const char *name, const struct entry *entry)
{
    AUTO_CLOSE int fd = open_regular(dir_fd, name);
    char chunk[64 * KIB];
    uint64_t hash = 1;
    off_t offset = 0;

    if (fd == -EACCES && !(entry->st.st_mode & S_IRUSR))
        return 0;
    if (fd < 0)
        fail_msg("cannot open %s: %s", entry->path, strerror(-fd));
    for (ssize_t n; (n = pread_full(fd, chunk, sizeof chunk, offset)) != 0; offset += n) {
        if (n < 0)
            fail_msg("cannot read %s: %s", entry->path, strerror((int)-n));
        hash = hash_number(hash) ^ hash_bytes(chunk, (size_t)n);
    }
    if (offset != entry->st.st_size)
        fail_msg("%s has %jd bytes, but its size is %jd", entry->path, offset, entry->st.st_size);
    return hash;
}

static uint64_t hash_contents(int dir_fd, const char *name, const struct entry *entry)
{
    AUTO_FREE char *target = NULL;

    if (S_ISREG(entry->st.st_mode))
        return hash_file(dir_fd, name, entry);
    if (!S_ISLNK(entry->st.st_mode))
        return 0;
    OK(read_link(dir_fd, name, &target));
    return hash_string(target);
}

static struct entry *read_entry(int dir_fd, const char *dir, const struct dirent *item)
{
    struct entry *entry = xzalloc(sizeof *entry);

    entry->path = path_join(dir, item->d_name);
    if (fstatat(dir_fd, item->d_name, &entry->st, AT_SYMLINK_NOFOLLOW) < 0)
        fail_msg("%s is listed, but: %s", entry->path, strerror(errno));
    if (item->d_ino != entry->st.st_ino)
        fail_msg("%s is inode %ju to readdir, and %ju to lstat", entry->path, item->d_ino,
                 entry->st.st_ino);
    if (item->d_type != IFTODT(entry->st.st_mode))
        fail_msg("readdir gives %s the wrong type, %d", entry->path, item->d_type);
    return entry;
}

static void read_children(int root_fd, const struct entry *dir, enum tree_detail detail,
                          struct entry_vec *tree)
{
    int fd = OK(open_beneath(root_fd, dir->path, O_RDONLY | O_DIRECTORY, 0));
    DIR *stream = allocated(fdopendir(fd));
    nlink_t links = 2;

    for (const struct dirent *item; errno = 0, item = readdir(stream);) {
        if (strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0)
            continue;
        struct entry *entry = read_entry(fd, dir->path, item);
        if (detail == TREE_CONTENTS)
            entry->contents = hash_contents(fd, item->d_name, entry);
        links += S_ISDIR(entry->st.st_mode);
        vec_push(tree, entry);
    }
    assert_int_equal(errno, 0);
    closedir(stream);
    /* find(1) skips subdirectories on the word of this count. On btrfs it is always 1. */
    if (dir->st.st_nlink != links && !(dir->st.st_nlink == 1 && stat_of(".").st_nlink == 1))
        fail_msg("directory \"%s\" has %ju links, not %ju", dir->path, (uintmax_t)dir->st.st_nlink,
                 (uintmax_t)links);
}

static int by_path(const void *a, const void *b)
{
    return strcmp((*(struct entry *const *)a)->path, (*(struct entry *const *)b)->path);
}

struct entry_vec tree_read(const char *root, enum tree_detail detail)
{
    AUTO_CLOSE int root_fd = open_file(root, O_PATH | O_DIRECTORY);
    struct entry *top = xzalloc(sizeof *top);
    struct entry_vec tree = {0};

    *top = (struct entry){.path = xstrdup(""), .st = stat_of_fd(root_fd)};
    vec_push(&tree, top);
    VEC_EACH (const struct entry *, entry, &tree)
        if (S_ISDIR(entry->st.st_mode))
            read_children(root_fd, entry, detail, &tree);
    vec_sort(&tree, by_path);
    return tree;
}

void tree_clear(struct entry_vec *tree)
{
    VEC_EACH (struct entry *, entry, tree)
        free(entry->path);
    vec_free_items(tree);
}

static char *describe(const struct entry *entry, enum likeness likeness)
{
    if (!entry)
        return xstrdup("nothing more");

    struct stat st = entry->st;
    if (likeness == ALIKE) {
        st.st_ino = 0;
        st.st_ctim = (struct timespec){0};
        if (st.st_mtime >= SET_TIMES_END)
            st.st_mtim = (struct timespec){0};
        if (S_ISDIR(st.st_mode))
            st.st_size = st.st_nlink = 0;
    }
    return xasprintf("\"%s\" mode %o, owner %u:%u, size %jd, links %ju, contents %" PRIx64
                     ", inode %ju, mtime %ld.%ld, ctime %ld.%ld",
                     entry->path, st.st_mode, st.st_uid, st.st_gid, st.st_size,
                     (uintmax_t)st.st_nlink, entry->contents, st.st_ino, st.st_mtime,
                     st.st_mtim.tv_nsec, st.st_ctime, st.st_ctim.tv_nsec);
}

/* How the first entries that differ do, or NULL. */
static char *difference(enum likeness likeness, const struct entry_vec *expected,
                        const struct entry_vec *found)
{
    for (size_t i = 0; i < expected->count || i < found->count; i++) {
        AUTO_FREE char *left = describe(vec_at(expected, i), likeness);
        AUTO_FREE char *right = describe(vec_at(found, i), likeness);
        if (strcmp(left, right) != 0)
            return xasprintf("expected %s\nfound    %s", left, right);
    }
    return NULL;
}

bool trees_match(enum likeness likeness, const struct entry_vec *a, const struct entry_vec *b)
{
    AUTO_FREE char *found = difference(likeness, a, b);

    return !found;
}

void assert_trees(enum likeness likeness, const struct entry_vec *expected,
                  const struct entry_vec *found)
{
    AUTO_FREE char *how = difference(likeness, expected, found);

    if (how)
        fail_msg("trees differ\n%s", how);
}

void assert_inodes_unique(const struct entry_vec *tree)
{
    VEC_EACH (const struct entry *, entry, tree) {
        nlink_t names = 0;
        VEC_EACH (const struct entry *, other, tree)
            names += other->st.st_ino == entry->st.st_ino;
        if (names != (S_ISDIR(entry->st.st_mode) ? 1 : entry->st.st_nlink))
            fail_msg("the inode number of \"%s\", %ju, has %ju names", entry->path,
                     entry->st.st_ino, (uintmax_t)names);
    }
}
