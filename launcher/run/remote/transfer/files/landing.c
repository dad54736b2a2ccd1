#include "run/remote/transfer/files/landing.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/temp_name.h"
#include "run/remote/transfer/files/digest.h"
#include "run/remote/transfer/files/listing.h"
#include "run/remote/transfer/files/place.h"
#include "run/remote/transfer/notices.h"

#include <fcntl.h>
#include <limits.h>

struct view_entry {
    struct stat_data data; /* as agreed.view */
    struct path_version version;
};

/* A remote file, under its temporary name. */
struct arrival {
    struct landing_place place;
    char name[NAME_MAX + 1];
    struct path_version version;
    int error; /* it could not be written, which matters only if the view needs its bytes */
};

/* A file that cannot be read has a digest of zeros, which equals none. */
static int read_view(const struct transfer *transfer, const char *path, const struct agreed *agreed,
                     struct view_entry *entry)
{
    struct stat_data now;
    int r = view_stat(transfer, path, &now);

    *entry = (struct view_entry){view_trusted_stat(now), agreed->version};
    if (r < 0 || (now.mode && same_stat_data(&now, &agreed->view)))
        return r;
    r = view_read_version(transfer, path, &now, &entry->version);
    if (r == -EACCES && now.ino == agreed->view.ino && same_time(now.mtime, agreed->view.mtime))
        memcpy(entry->version.digest, agreed->version.digest, DIGEST_SIZE);
    return r == -EACCES ? 0 : r;
}

/*
 * A command that began before the user's edit went up may have worked from the older version. A
 * change counts as the newest command's, or a server that keeps running would contest every edit.
 */
static bool is_contested(const struct transfer *transfer, const struct record *record)
{
    return transfer->newest_command && record->users_upload > transfer->newest_command;
}

/* An interrupted upload's own work is no remote change. */
static bool adopt_if_sent(struct transfer *transfer, struct record *record,
                          const struct path_version *version)
{
    if (!record->agreed.has_sent || !same_version(&record->agreed.sent, version))
        return false;
    records_agree(&transfer->records, record, &(struct agreed){*version, .remote = record->listed});
    return true;
}

static int remove_from_view(struct transfer *transfer, struct record *record, bool is_dir)
{
    AUTO_PLACE struct landing_place place = PLACE_INIT;
    int r = place_open_dir(transfer, record->parent->path, &place);

    r = r
            ?: checked(
                   unlinkat(place.dir_fd, path_basename(record->path), is_dir ? AT_REMOVEDIR : 0));
    record->is_left_behind = r == -ENOTEMPTY;
    if (record->is_left_behind && !record->listed.mode && listing_enters(record->parent))
        notice_path(transfer, record->path,
                    "is gone remotely. Locally it stays, with what commands never had, such as "
                    "ignored files");
    return r == -ENOTEMPTY || r == -ENOENT ? 0 : r;
}

int land_removal(struct transfer *transfer, struct record *record)
{
    const struct agreed *agreed = &record->agreed;
    bool is_replaced = transferred_mode(record->listed.mode);
    struct agreed next = {.sent = agreed->sent, .has_sent = agreed->has_sent && is_replaced};
    struct view_entry entry;
    int r = 0;

    if (agreed->version.mode &&
        !(agreed->has_sent && !same_type(agreed->sent.mode, agreed->version.mode))) {
        r = read_view(transfer, record->path, agreed, &entry);
        if (r == 0 && same_content(&entry.version, &agreed->version) &&
            !is_contested(transfer, record))
            r = remove_from_view(transfer, record, S_ISDIR(entry.version.mode));
        else if (r == 0 && entry.version.mode && !is_replaced)
            notice_path(transfer, record->path,
                        "was deleted remotely, but has changed locally, so it stays");
    }
    if (r < 0)
        return r;
    if (!is_replaced)
        next.remote = record->listed;
    records_agree(&transfer->records, record, &next);
    return 0;
}

int land_dir(struct transfer *transfer, struct record *record)
{
    AUTO_PLACE struct landing_place place = PLACE_INIT;
    struct path_version version = {transferred_mode(record->listed.mode), {0}};

    record->is_left_behind = false;
    if (adopt_if_sent(transfer, record, &version))
        return 0;
    if (!record->agreed.version.mode)
        return place_open(transfer, record, &place);
    /* One that was closed must be open before its entries come. */
    return listing_enters(record) ? land_dir_mode(transfer, record) : 0;
}

static int change_view(struct transfer *transfer, const struct record *record, uint32_t mode,
                       const struct timespec *mtime)
{
    AUTO_CLOSE int dir_fd =
        open_beneath(transfer->project_fd, record->parent->path, O_PATH | O_DIRECTORY, 0);
    const char *name = path_basename(record->path);

    if (dir_fd < 0)
        return dir_fd;
    if (mode && fchmodat(dir_fd, name, mode & PERMISSIONS, 0) < 0)
        return negative_errno();
    if (!mtime)
        return 0;
    return checked(
        utimensat(dir_fd, name, (struct timespec[]){{0, UTIME_OMIT}, *mtime}, AT_SYMLINK_NOFOLLOW));
}

int land_dir_mode(struct transfer *transfer, struct record *record)
{
    uint32_t mode = transferred_mode(record->listed.mode);
    struct stat_data now;
    int r = view_stat(transfer, record->path, &now);

    if (r == 0 && S_ISDIR(now.mode) && mode != record->agreed.version.mode &&
        mode != transferred_mode(now.mode))
        r = change_view(transfer, record, mode, NULL);
    if (r == 0)
        records_agree(
            &transfer->records, record,
            &(struct agreed){{mode, {0}}, .remote = record->listed, .copy = record->agreed.copy});
    return r;
}

static void arrival_clear(struct arrival *arrival)
{
    if (arrival->place.dir_fd >= 0)
        unlinkat(arrival->place.dir_fd, arrival->name, 0);
    place_close(&arrival->place);
}

/* The view holds a private, new file to its limit on sizes only under the name that it gets. */
static int receive_bytes(struct arrival *arrival, struct archive *archive, struct timespec mtime)
{
    AUTO_CLOSE int fd =
        open_beneath(arrival->place.dir_fd, arrival->name, O_RDWR | O_CREAT | O_EXCL, 0600);
    AUTO_DIGEST EVP_MD_CTX *digest = digest_new();
    static char block[1 << 20];
    int r = fd < 0 ? fd : 0;
    la_ssize_t length;

    while ((length = archive_read_data(archive, block, sizeof block)) > 0) {
        EVP_DigestUpdate(digest, block, (size_t)length);
        r = r ?: write_all(fd, block, (size_t)length);
    }
    EVP_DigestFinal_ex(digest, arrival->version.digest, NULL);
    arrival->error = r ?: checked(futimens(fd, (struct timespec[]){{0, UTIME_OMIT}, mtime}));
    return length < 0 ? -EPROTO : 0;
}

/* Whether more room would not be enough, so that the user learns of both limits at once. */
static bool is_too_large(const struct arrival *arrival, const struct record *record)
{
    unlinkat(arrival->place.dir_fd, arrival->name, 0);
    AUTO_CLOSE int fd =
        open_beneath(arrival->place.dir_fd, arrival->name, O_WRONLY | O_CREAT, 0600);

    return fd >= 0 && checked(ftruncate(fd, (off_t)record->listed.size)) == -EFBIG;
}

static int put_in_place(const struct arrival *arrival, const char *name, uint32_t mode)
{
    int dir_fd = arrival->place.dir_fd;

    if (arrival->error < 0)
        return arrival->error;
    if (S_ISREG(mode) && fchmodat(dir_fd, arrival->name, mode & PERMISSIONS, 0) < 0)
        return negative_errno();
    return checked(renameat(dir_fd, arrival->name, dir_fd, name));
}

/* Whether the name still has the remote version that an earlier fetch put there. */
static bool is_earlier_copy(const struct transfer *transfer, const struct record *record,
                            const struct landing_place *place, uint32_t number)
{
    AUTO_FREE char *name = place_copy_name(record, number);
    AUTO_FREE char *path = path_join(place->dir, name);
    struct view_entry entry;

    return number && read_view(transfer, path, &(struct agreed){0}, &entry) == 0 &&
           same_content(&entry.version, &record->agreed.version);
}

static int land_beside(struct transfer *transfer, struct record *record,
                       const struct arrival *arrival, struct agreed *next)
{
    bool is_known = is_earlier_copy(transfer, record, &arrival->place, record->agreed.copy);

    next->copy =
        is_known ? record->agreed.copy : place_free_copy(transfer, &arrival->place, record);
    AUTO_FREE char *name = place_copy_name(record, next->copy);
    int r = put_in_place(arrival, name, arrival->version.mode);
    if (r == 0)
        place_tell_conflict(transfer, record, next->copy,
                            is_contested(transfer, record)
                                ? "was edited by the user while an earlier command was running"
                                : "has changed both locally and remotely");
    return r;
}

/* git writes a file anew with the umask's mode, which is not the command's choice. */
static bool has_mode_of_checkout(struct transfer *transfer, const struct record *record)
{
    uint32_t listed = record->listed.mode;
    uint32_t before = record->agreed.version.mode;

    return (listed & (S_IFMT | S_IRWXU)) == (before & (S_IFMT | S_IRWXU)) &&
           listed ==
               (S_IFREG | ((listed & S_IXUSR ? ACCESSPERMS : DEFFILEMODE) & ~transfer->umask)) &&
           !same_time(record->listed.mtime, record->agreed.remote.mtime) &&
           work_trees_track(&transfer->view_trees, record->path);
}

/* A mode that only the view has changed stays. */
static uint32_t merged_mode(struct transfer *transfer, const struct record *record,
                            const struct view_entry *entry)
{
    uint32_t listed = transferred_mode(record->listed.mode);
    bool is_unchanged =
        listed == record->agreed.version.mode || has_mode_of_checkout(transfer, record);

    return is_unchanged && same_type(listed, entry->version.mode) ? entry->version.mode : listed;
}

/* For a view that keeps its own bytes. */
static int land_attributes(struct transfer *transfer, const struct record *record,
                           const struct view_entry *entry, bool has_same_bytes)
{
    const struct stat_data *before = &record->agreed.remote;
    uint32_t mode = merged_mode(transfer, record, entry);
    bool is_touched =
        has_same_bytes && S_ISREG(before->mode) && !same_time(before->mtime, record->listed.mtime);

    if (!S_ISREG(entry->version.mode) || !S_ISREG(mode))
        return 0;
    return change_view(transfer, record, mode == entry->version.mode ? 0 : mode,
                       is_touched ? &record->listed.mtime : NULL);
}

static bool is_withheld_text(const struct path_version *version)
{
    struct path_version withheld = {S_IFREG, {0}};

    digest_bytes(WITHHELD_TEXT, strlen(WITHHELD_TEXT), withheld.digest);
    return same_content(version, &withheld);
}

/* The stat data of what has just landed. It is read again before it is trusted. */
static struct stat_data landed_stat(const struct transfer *transfer, const char *path)
{
    struct stat_data data;

    view_stat(transfer, path, &data);
    data.ctime = (struct timespec){0};
    return data;
}

static int decide(struct transfer *transfer, struct record *record, const struct arrival *arrival,
                  struct agreed *next)
{
    const struct agreed *agreed = &record->agreed;
    const char *name = path_basename(record->path);
    AUTO_FREE char *path = path_join(arrival->place.dir, name);
    struct view_entry entry;
    int r = read_view(transfer, path, agreed, &entry);

    if (r < 0)
        return r;
    if (same_content(&entry.version, &arrival->version)) {
        r = arrival->place.is_beside ? 0 : land_attributes(transfer, record, &entry, true);
    } else if (same_content(&agreed->version, &arrival->version)) {
        next->copy = agreed->copy;
        return arrival->place.is_beside ? 0 : land_attributes(transfer, record, &entry, false);
    } else if (is_withheld_text(&arrival->version)) {
        notice_path(transfer, record->path,
                    "keeps its local version: the one that git checked out "
                    "may hold a secret, and was never uploaded. Leave it out of commits");
        return 0;
    } else if ((same_content(&entry.version, &agreed->version) &&
                !is_contested(transfer, record)) ||
               (arrival->place.is_beside && !entry.version.mode)) {
        r = put_in_place(arrival, name, merged_mode(transfer, record, &entry));
    } else {
        return land_beside(transfer, record, arrival, next);
    }
    next->view = landed_stat(transfer, record->path);
    return r;
}

int land_file(struct transfer *transfer, struct record *record, struct archive *archive,
              const char *target)
{
    AUTO(arrival_clear)
    struct arrival arrival = {PLACE_INIT, .version.mode = transferred_mode(record->listed.mode)};
    int r = place_open(transfer, record->parent, &arrival.place);

    if (r < 0)
        return r;
    snprintf(arrival.name, sizeof arrival.name, FETCHED_PREFIX "%s", path_basename(record->path));
    unlinkat(arrival.place.dir_fd, arrival.name, 0);
    if (target) {
        digest_bytes(target, strlen(target), arrival.version.digest);
        arrival.error = checked(symlinkat(target, arrival.place.dir_fd, arrival.name));
    } else {
        r = receive_bytes(&arrival, archive, record->listed.mtime);
    }
    if (arrival.error == -EDQUOT && !record->agreed.version.mode && is_too_large(&arrival, record))
        arrival.error = -EFBIG;
    if (r < 0 || adopt_if_sent(transfer, record, &arrival.version))
        return r;
    struct agreed next = {arrival.version, .remote = record->listed};
    r = decide(transfer, record, &arrival, &next);
    if (r == 0)
        records_agree(&transfer->records, record, &next);
    return r;
}
