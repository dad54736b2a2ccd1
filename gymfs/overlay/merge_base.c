#include "overlay/merge_base.h"

#include "git/index.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "overlay/overlay_internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

struct base_name {
    char text[24];
};

static struct base_name base_name(const struct lower *lower)
{
    struct base_name name;

    snprintf(name.text, sizeof name.text, "%" PRIu64, lower->id);
    return name;
}

bool may_be_source(struct overlay *overlay, const char *path, const struct stat_data *file)
{
    return !patterns_match(&overlay->large, path, false) ||
           is_later(file->ctime, overlay->session->created) ||
           index_table_has(overlay_index(overlay), path);
}

static bool is_worth_keeping(struct overlay *overlay, const struct lower *lower)
{
    const struct mask *mask = lower->mask;
    uint64_t limit = overlay->session->limits.max[LIMIT_DISK];

    if (!mask || mask->has_base || !(S_ISREG(mask->was.mode) || S_ISLNK(mask->was.mode)))
        return false;
    if (overlay->is_kept || mask->was.size > MAX_BASE_SIZE || lower_is_in_git(overlay, lower) ||
        (limit && overlay->base_bytes + mask->was.size > limit))
        return false;
    AUTO_FREE char *path = lower_path(lower);
    return may_be_source(overlay, path, &mask->was);
}

/* Bypasses the hiding of secrets: a masked file was visible as it is, or a merge just wrote it. */
static int read_origin(struct overlay *overlay, struct lower *lower, struct buf *bytes)
{
    AUTO_FREE char *target = NULL;

    if (S_ISREG(lower->mask->was.mode)) {
        AUTO_CLOSE int fd = lower_open_unfiltered(overlay, lower);
        return fd < 0 ? fd : read_all(fd, MAX_BASE_SIZE, bytes);
    }
    int r = lower_read_link(overlay, lower, &target);
    if (r == 0)
        buf_add_string(bytes, target);
    return r;
}

/* Called after the read, this also shows that the user did not write the file during it. */
static bool is_as_masked(struct overlay *overlay, struct lower *lower)
{
    struct lower_status status;

    return lower_stat_unfiltered(overlay, lower->parent, lower->name, &status) == 0 &&
           stat_data_matches(&lower->mask->was, &status.st);
}

/* A file that is left under that name may also be the history's, and so is never overwritten. */
static int create_base(const struct overlay *overlay, const struct lower *lower)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL;
    int fd = open_beneath(overlay->bases_fd, base_name(lower).text, flags, 0600);

    if (fd != -EEXIST || unlinkat(overlay->bases_fd, base_name(lower).text, 0) < 0)
        return fd;
    return open_beneath(overlay->bases_fd, base_name(lower).text, flags, 0600);
}

static void write_base(struct overlay *overlay, struct lower *lower, const struct buf *bytes)
{
    AUTO_CLOSE int fd = create_base(overlay, lower);
    bool is_written = fd >= 0 && write_all(fd, bytes->data, bytes->length) == 0;
    struct mask mask = *lower->mask;

    mask.has_base = true;
    mask.base_hash = hash_bytes(bytes->data, bytes->length);
    if (is_written && mask_store(overlay, lower, &mask, RESERVE_UNTOUCHED) == 0)
        overlay->base_bytes += bytes->length;
    else
        unlinkat(overlay->bases_fd, base_name(lower).text, 0);
}

void merge_base_keep(struct overlay *overlay, struct lower *lower)
{
    AUTO_BUF struct buf bytes = {0};

    if (!lower || !is_worth_keeping(overlay, lower) || read_origin(overlay, lower, &bytes) < 0 ||
        looks_binary(bytes.data, bytes.length) || !is_as_masked(overlay, lower))
        return;
    write_base(overlay, lower, &bytes);
}

void merge_base_keep_file(struct overlay *overlay, struct lower *lower, const char *file)
{
    AUTO_BUF struct buf bytes = {0};

    if (!lower->mask->has_base &&
        read_file(overlay->session->dir_fd, file, MAX_BASE_SIZE, &bytes) == 0)
        write_base(overlay, lower, &bytes);
}

int merge_base_read(const struct overlay *overlay, const struct lower *lower, struct buf *out)
{
    AUTO_BUF struct buf bytes = {0};

    if (!lower || !lower->mask || !lower->mask->has_base)
        return -ENODATA;
    AUTO_FREE char *saved = overlay->image ? saved_base_path(lower->mask->base_hash) : NULL;
    int r = saved ? read_file(overlay->session->dir_fd, saved, MAX_BASE_SIZE, &bytes)
                  : read_file(overlay->bases_fd, base_name(lower).text, MAX_BASE_SIZE, &bytes);
    if (r < 0 && r != -ENOENT && r != -EFBIG)
        return r;
    if (r < 0 || hash_bytes(bytes.data, bytes.length) != lower->mask->base_hash)
        return -EUCLEAN;
    buf_add(out, bytes.data, bytes.length);
    return 0;
}

int merge_base_link(const struct overlay *overlay, const struct lower *lower, int dir_fd,
                    const char *name)
{
    return lower ? checked(linkat(overlay->bases_fd, base_name(lower).text, dir_fd, name, 0))
                 : -ENOENT;
}

void merge_base_drop_later(struct overlay *overlay, const struct mask *old)
{
    if (old->has_base)
        overlay->base_bytes -= old->was.size;
}

void merge_base_drop(struct overlay *overlay, const struct lower *lower, const struct mask *old)
{
    if (old->has_base && unlinkat(overlay->bases_fd, base_name(lower).text, 0) == 0)
        overlay->base_bytes -= old->was.size;
}

void merge_bases_find_lost(struct overlay *overlay, struct lower_vec *lost)
{
    AUTO_VEC struct lower_vec lowers = {0};

    lower_collect(overlay->project, &lowers);
    VEC_EACH (struct lower *, lower, &lowers) {
        AUTO_BUF struct buf bytes = {0};
        int r = merge_base_read(overlay, lower, &bytes);
        if (r < 0 && r != -ENODATA)
            vec_push(lost, lower);
    }
}

void merge_bases_gc(struct overlay *overlay)
{
    AUTO_OWNED struct strvec names = {0};

    list_dir(overlay->bases_fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        const struct lower *lower = id_map_find(&overlay->lowers, strtoull(name, NULL, 10));
        if (lower && lower->mask && lower->mask->has_base)
            overlay->base_bytes += lower->mask->was.size;
        else
            unlinkat(overlay->bases_fd, name, 0);
    }
}
