/* What a review asks of a pin, by path. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/pin/pin_internal.h"

#include <fcntl.h>
#include <string.h>

static bool has_bytes(const struct pin_version *version)
{
    return version && pin_kind_has_stat(version->kind) && !pin_kind_is_dir(version->kind);
}

bool pin_differs_from_project(struct overlay *overlay, const char *path)
{
    const struct pin_entry *entry = pin_entry_at(overlay->pin, path);

    return entry && has_bytes(&entry->version) &&
           !pin_is_in_project(overlay->pin, path, &entry->version);
}

static int read_version(struct pin *pin, const struct pin_entry *entry,
                        const struct pin_version *version, struct buf *out)
{
    if (version->stat.size > MAX_BASE_SIZE)
        return -ENODATA;
    AUTO_CLOSE int fd = pin_open_version(pin, entry, version);
    return fd < 0 ? fd : read_all(fd, MAX_BASE_SIZE, out);
}

int pin_read_version(struct overlay *overlay, const char *path, const struct stat_data *file,
                     struct buf *out)
{
    const struct pin_version *version = pin_find_version(pin_entry_at(overlay->pin, path), file);

    if (!has_bytes(version) || version->stat.size > MAX_BASE_SIZE)
        return -ENODATA;
    AUTO_CLOSE int fd = pin_open_stored(overlay->pin, version);
    return fd < 0 ? -ENODATA : read_all(fd, MAX_BASE_SIZE, out);
}

bool pin_was_committed(struct overlay *overlay, const char *path, const struct stat_data *file)
{
    const struct pin_version *version = pin_find_version(pin_entry_at(overlay->pin, path), file);

    return version && version->flags & PIN_AS_IN_HEAD;
}

/* Returns the entry of the path, or else that of the deepest directory above it that has one. */
static const struct pin_entry *nearest_entry(const struct pin *pin, const char *path,
                                             bool *is_exact)
{
    AUTO_FREE char *at = xstrdup(path);
    const struct pin_entry *entry = pin_entry_at(pin, at);

    *is_exact = entry;
    while (!entry && path_pop(at))
        entry = pin_entry_at(pin, at);
    return entry;
}

int pin_read_first(void *tree, const char *path, struct buf *out)
{
    struct overlay *overlay = tree;
    bool is_exact = false;
    const struct pin_entry *entry =
        overlay->pin ? nearest_entry(overlay->pin, path, &is_exact) : NULL;
    const struct pin_version *first = entry ? &entry->version : NULL;

    while (first && first->older)
        first = first->older;
    if (!first || first->kind == PIN_LIVE)
        return read_file(overlay->project_fd, path, MAX_BASE_SIZE, out);
    return is_exact && S_ISREG(first->stat.mode) ? read_version(overlay->pin, entry, first, out)
                                                 : -ENOENT;
}

static const struct pin_repository *find_repository(const struct overlay *overlay,
                                                    const char *git_dir)
{
    if (!overlay->pin)
        return NULL;
    VEC_EACH (const struct pin_repository *, repository, &overlay->pin->repositories) {
        AUTO_FREE char *own = path_from(overlay->session->project, repository->git_dir);
        if (strcmp(own, git_dir) == 0)
            return repository;
    }
    return NULL;
}

struct object_id pin_find_head(const struct overlay *overlay, const char *git_dir)
{
    const struct pin_repository *repository = find_repository(overlay, git_dir);

    return repository ? repository->head : (struct object_id){0};
}

char *pin_find_objects(const struct overlay *overlay, const char *git_dir)
{
    const struct pin_repository *repository = find_repository(overlay, git_dir);

    return repository ? pin_links_of(overlay->pin, repository) : NULL;
}
