#include "review/export/lfs.h"

#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/content.h"

#include <fcntl.h>

#define POINTER_START "version https://git-lfs.github.com/spec/v1\n"

enum {
    MAX_POINTER_SIZE = 1024
};

struct lfs_object {
    struct object_name name; /* the SHA-256 of the bytes */
    off_t size;
};

/* An extension changes the bytes before they are stored, as to encrypt them. */
bool lfs_is_filter(const struct dest_repo *dest, const char *filter)
{
    size_t at = 0;

    for (const char *entry; (entry = buf_next_field(&dest->config, &at));) {
        if (starts_with(entry, "lfs.extension."))
            return false;
    }
    return strcmp(filter, "lfs") == 0;
}

static char *store_path(const struct dest_repo *dest, const char *git_dir, const char *inside)
{
    AUTO_FREE char *store = path_from(git_dir, dest_repo_config(dest, "lfs.storage") ?: "lfs");

    return path_join(store, inside);
}

static char *object_path(const struct dest_repo *dest, const char *name)
{
    AUTO_FREE char *inside = xasprintf("objects/%.2s/%.2s/%s", name, name + 2, name);

    return store_path(dest, dest->common_dir, inside);
}

static int hash_file(int fd, struct object_name *name)
{
    AUTO_CLOSE int output = memory_file(NULL, 0);
    AUTO_BUF struct buf text = {0};

    if (output < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return output < 0 ? output : negative_errno();
    int r = process_call(
        &(struct spawn_options){.argv = WORDS("sha256sum"), .fds = {fd, output, STDERR_FILENO}});
    if (r != 0)
        return r < 0 ? r : -EIO;
    r = read_back(output, &text);
    if (r < 0)
        return r;
    struct object_id id = object_id_parse(text.data ?: "");
    *name = object_id_name(&id);
    return id.size ? 0 : -EIO;
}

/* The session may be removed as soon as the project has its work, so the object is synced. */
static int publish(int copy, const char *temporary, const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);

    if (access(path, F_OK) == 0)
        return 0;
    int r = make_dirs(dir, 0777);
    if (r < 0)
        return r;
    AUTO_CLOSE int dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir_fd < 0 || fsync(copy) < 0 || rename(temporary, path) < 0)
        return negative_errno();
    return sync_dir_and_parents(dir_fd);
}

/* The copy is what gets hashed, because a running session may still write the original. */
static int copy_to_store(const struct dest_repo *dest, int fd, const char *temporary,
                         const char *expected, struct lfs_object *object)
{
    AUTO_CLOSE int copy = open(temporary, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    struct stat st;

    if (copy < 0 || fstat(fd, &st) < 0)
        return negative_errno();
    int r = copy_contents(fd, copy, st.st_size) ?: hash_file(copy, &object->name);
    if (r < 0)
        return r;
    if (expected && strcmp(expected, object->name.text) != 0)
        return -EUCLEAN;
    object->size = st.st_size;
    AUTO_FREE char *path = object_path(dest, object->name.text);
    return publish(copy, temporary, path);
}

/* -EUCLEAN unless `expected` is NULL or the name of these bytes. */
static int store_object(const struct dest_repo *dest, int fd, const char *expected,
                        struct lfs_object *object)
{
    AUTO_FREE char *dir = store_path(dest, dest->common_dir, "tmp");
    AUTO_FREE char *temporary = xasprintf("%s/gym-%d", dir, getpid());
    int r = make_dirs(dir, 0777) ?: copy_to_store(dest, fd, temporary, expected, object);

    unlink(temporary);
    if (r == -EUCLEAN)
        return fail(r,
                    "the session's LFS object %s is not what its name says, so no branch is moved; "
                    "take the files with `gym merge`",
                    expected);
    return r < 0 ? fail_errno(r, "cannot store a file for Git LFS in %s", dir) : 0;
}

int lfs_clean(const struct dest_repo *dest, int fd, struct buf *pointer)
{
    char start[MAX_POINTER_SIZE + 1] = "";
    ssize_t length = pread_full(fd, start, MAX_POINTER_SIZE, 0);
    struct lfs_object object = {0};

    if (length < 0)
        return fail_errno((int)length, "cannot read a file for Git LFS");
    /* A file that was never downloaded is a pointer already, and an empty one needs none. */
    if (length == 0 || (length < MAX_POINTER_SIZE && starts_with(start, POINTER_START))) {
        buf_add(pointer, start, (size_t)length);
        return 0;
    }
    int r = store_object(dest, fd, NULL, &object);
    if (r < 0)
        return r;
    buf_printf(pointer, POINTER_START "oid sha256:%s\nsize %jd\n", object.name.text,
               (intmax_t)object.size);
    return 0;
}

int lfs_bring_objects(const struct repo_export *export)
{
    const struct git_files *files = &export->files;

    if (!files->changeset)
        return 0;
    AUTO_FREE char *objects = store_path(&export->dest, files->common_dir, "objects");
    VEC_EACH (const struct touched_path *, touched, &files->changeset->touched_paths) {
        const char *name = path_basename(touched->path);
        if (!path_is_within(touched->path, objects) || !is_object_id(name))
            continue;
        AUTO_FREE char *path = object_path(&export->dest, name);
        AUTO_CLOSE int fd = side_open(files->changeset, SIDE_VIEW, touched->path);
        if (fd < 0 || access(path, F_OK) == 0)
            continue;
        int r = store_object(&export->dest, fd, name, &(struct lfs_object){0});
        if (r < 0)
            return r;
    }
    return 0;
}
