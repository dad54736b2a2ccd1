/* The tree of a pin's entries, and their versions. */
#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "overlay/pin/pin_internal.h"

#include <string.h>

static struct pin_entry *add_entry(struct pin *pin, struct pin_entry *parent, const char *name)
{
    struct pin_entry *entry = xzalloc(sizeof *entry + strlen(name) + 1);

    memcpy(entry->name, name, strlen(name) + 1);
    entry->parent = parent;
    vec_push(&pin->entries, entry);
    return entry;
}

struct pin *pin_new(struct overlay *overlay, const char *session_dir, const char *name, int dir_fd)
{
    struct pin *pin =
        NEW(struct pin, overlay, xstrdup(session_dir), name, dir_fd, .empty_fd = -1, .data_fd = -1);

    pin->root = add_entry(pin, NULL, "");
    return pin;
}

static void repository_free(struct pin_repository *repository)
{
    free(repository->top);
    free(repository->git_dir);
    free(repository->common_dir);
    free(repository->links);
    free(repository->dir);
    ignore_clear(&repository->ignore);
    repository_clear(&repository->found);
    blob_reader_free(repository->blobs);
    blob_reader_free(repository->linked_blobs);
    free(repository);
}

void pin_free(struct pin **pin)
{
    AUTO_FREE struct pin *old = TAKE_PTR(*pin);

    if (!old)
        return;
    VEC_EACH (struct pin_entry *, entry, &old->entries) {
        table_clear(&entry->children);
        for (struct pin_version *version = entry->version.older; version;) {
            AUTO_FREE struct pin_version *freed = version;
            version = freed->older;
        }
    }
    table_clear(&old->by_ino);
    vec_free_items(&old->entries);
    vec_clear(&old->stored);
    VEC_EACH (struct pin_repository *, repository, &old->repositories)
        repository_free(repository);
    vec_clear(&old->repositories);
    buf_clear(&old->pending);
    close_fd(&old->dir_fd);
    close_fd(&old->empty_fd);
    close_fd(&old->data_fd);
    free(old->session_dir);
}

static struct pin_entry *find_child(const struct pin_entry *dir, const char *name)
{
    TABLE_MATCHES (link, &dir->children, hash_string(name)) {
        struct pin_entry *child = CONTAINER_OF(link, struct pin_entry, link);
        if (strcmp(child->name, name) == 0)
            return child;
    }
    return NULL;
}

struct pin_entry *pin_child(const struct pin_entry *dir, const char *name)
{
    return dir && pin_kind_is_dir(dir->version.kind) ? find_child(dir, name) : NULL;
}

struct pin_entry *pin_entry_at(const struct pin *pin, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct pin_entry *entry = pin ? pin->root : NULL;

    if (entry)
        path_split(path, &names);
    VEC_EACH (const char *, name, &names)
        entry = entry ? find_child(entry, name) : NULL;
    return entry;
}

struct pin_entry *pin_get(struct pin *pin, struct pin_entry *dir, const char *name)
{
    struct pin_entry *child = find_child(dir, name);

    if (!child) {
        child = add_entry(pin, dir, name);
        table_add(&dir->children, &child->link, hash_string(name));
    }
    return child;
}

void pin_set(struct pin *pin, struct pin_entry *entry, const struct pin_version *version)
{
    struct pin_version *older = version->flags & PIN_REVISION
                                    ? xmemdup(&entry->version, sizeof entry->version)
                                    : entry->version.older;

    if (pin_kind_has_stat(entry->version.kind))
        table_remove(&pin->by_ino, &entry->by_ino);
    entry->version = *version;
    entry->version.older = older;
    if (pin_kind_has_stat(version->kind))
        table_add(&pin->by_ino, &entry->by_ino, hash_number(version->stat.ino));
}

struct pin_version pin_version_of(enum pin_kind kind, const struct stat *st)
{
    return (struct pin_version){kind, .stat = stat_data_of(st), st->st_uid, st->st_gid};
}

/* A chmod, and gym's own moves, change the rest of the stat data. */
const struct pin_version *pin_find_version(const struct pin_entry *entry,
                                           const struct stat_data *file)
{
    for (const struct pin_version *version = entry ? &entry->version : NULL; version;
         version = version->older) {
        const struct stat_data *own = &version->stat;
        if (pin_kind_has_stat(version->kind) && same_type(own->mode, file->mode) &&
            (S_ISDIR(own->mode) || (own->size == file->size && same_time(own->mtime, file->mtime))))
            return version;
    }
    return NULL;
}

char *pin_entry_path(const struct pin_entry *entry)
{
    AUTO_VEC struct strvec names = {0};

    for (; entry->parent; entry = entry->parent)
        vec_push(&names, xstrdup(entry->name));
    return path_join_reversed(&names);
}
