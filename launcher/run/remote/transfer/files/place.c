#include "run/remote/transfer/files/place.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "run/remote/transfer/notices.h"

#include <fcntl.h>
#include <limits.h>

int place_open_dir(const struct transfer *transfer, const char *path, struct landing_place *place)
{
    AUTO_CLOSE int fd = open_beneath(transfer->project_fd, path, O_RDONLY | O_DIRECTORY, 0);
    struct stat st;
    int r = fd < 0 ? fd : checked(fstat(fd, &st));

    if (r < 0)
        return r;
    if (st.st_dev != transfer->device)
        return -EXDEV;
    if (!(st.st_mode & S_IWUSR) && fchmod(fd, (st.st_mode & ALLPERMS) | S_IWUSR) == 0)
        place->dir_mode = st.st_mode;
    place->dir_fd = take_fd(&fd);
    place->dir = xstrdup(path);
    return 0;
}

void place_close(struct landing_place *place)
{
    if (place->dir_mode)
        fchmod(place->dir_fd, place->dir_mode & ALLPERMS);
    close_fd(&place->dir_fd);
    free(place->dir);
    *place = (struct landing_place)PLACE_INIT;
}

char *place_copy_name(const struct record *record, uint32_t number)
{
    AUTO_FREE char *suffix =
        number > 1 ? xasprintf(CONFLICT_SUFFIX "-%u", number) : xstrdup(CONFLICT_SUFFIX);
    const char *name = path_basename(record->path);

    return xasprintf("%.*s%s", (int)utf8_prefix(name, NAME_MAX - strlen(suffix)), name, suffix);
}

uint32_t place_free_copy(const struct transfer *transfer, const struct landing_place *place,
                         const struct record *record)
{
    for (uint32_t number = 1;; number++) {
        AUTO_FREE char *name = place_copy_name(record, number);
        AUTO_FREE char *path = path_join(place->dir, name);
        const struct record *other = records_find(&transfer->records, path);
        struct stat st;
        if (!(other && other->listed.mode) &&
            fstatat(place->dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            return number;
    }
}

void place_tell_conflict(struct transfer *transfer, const struct record *record, uint32_t number,
                         const char *cause)
{
    AUTO_FREE char *name = place_copy_name(record, number);
    AUTO_FREE char *shown = quote_name(name);

    notice_path(transfer, record->path,
                "%s. The local version stays, and the remote one is beside it as %s; take "
                "what is needed from that, and delete it",
                cause, shown);
}

static int make_and_open(const struct transfer *transfer, const struct landing_place *above,
                         const char *name, struct landing_place *place)
{
    AUTO_FREE char *path = path_join(above->dir, name);

    if (mkdirat(above->dir_fd, name, 0755) < 0 && errno != EEXIST)
        return negative_errno();
    return place_open_dir(transfer, path, place);
}

static bool is_no_dir(int error)
{
    return error == -ENOTDIR || error == -ELOOP;
}

static int open_beside(struct transfer *transfer, const struct landing_place *above,
                       struct record *dir, struct landing_place *place)
{
    struct agreed agreed = dir->agreed;
    int r = -ENOTDIR;

    place->is_beside = true;
    if (agreed.copy) {
        AUTO_FREE char *name = place_copy_name(dir, agreed.copy);
        r = make_and_open(transfer, above, name, place);
    }
    if (!is_no_dir(r))
        return r;
    agreed.copy = place_free_copy(transfer, above, dir);
    AUTO_FREE char *name = place_copy_name(dir, agreed.copy);
    r = make_and_open(transfer, above, name, place);
    if (r < 0)
        return r;
    records_agree(&transfer->records, dir, &agreed);
    place_tell_conflict(transfer, dir, agreed.copy, "is a folder remotely, but not locally");
    return 0;
}

int place_open(struct transfer *transfer, struct record *dir, struct landing_place *place)
{
    AUTO_PLACE struct landing_place above = PLACE_INIT;
    int r = place_open_dir(transfer, dir->path, place);

    if (!dir->parent || (r != -ENOENT && !is_no_dir(r)))
        return r;
    r = place_open(transfer, dir->parent, &above);
    if (r < 0)
        return r;
    place->is_beside = above.is_beside;
    r = make_and_open(transfer, &above, path_basename(dir->path), place);
    return is_no_dir(r) ? open_beside(transfer, &above, dir, place) : r;
}
