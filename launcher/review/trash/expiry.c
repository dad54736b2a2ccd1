/* When entries leave the trash for good: by age, for lack of room, or on request. */
#include "lib/log.h"
#include "lib/units.h"
#include "review/trash/trash.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#define MAX_BYTES (UINT64_C(5) << 30)

enum {
    SHARE_OF_DISK = 10, /* a tenth */
    /* A new entry has no lock yet in its first instant. */
    LEFTOVER_SECONDS = 60,
};

/* Opens the entry, and returns whether it has expired or is what a crash has left. */
static bool open_and_check_age(const char *dir, struct trash_entry *entry)
{
    time_t now = time(NULL);
    int r = trash_entry_open(dir, entry);

    return now >= (r == -ENOENT ? entry->made + LEFTOVER_SECONDS : trash_entry_expiry(entry));
}

/* Every command calls this, so it goes from the oldest entry only to the first with time left. */
void trash_expire(void)
{
    AUTO_OWNED struct strvec dirs = {0};

    trash_list(&dirs);
    for (size_t i = dirs.count; i-- > 0;) {
        AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;
        if (open_and_check_age(dirs.items[i], &entry))
            trash_entry_remove(&entry);
        else if (entry.contents_fd >= 0)
            return;
    }
}

static uint64_t size_limit(const struct trash_entry *entry)
{
    struct statvfs disk;

    if (fstatvfs(entry->fd, &disk) < 0 || disk.f_blocks == 0)
        return MAX_BYTES;
    return MIN(MAX_BYTES, (uint64_t)disk.f_blocks * disk.f_frsize / SHARE_OF_DISK);
}

/* Trims the TRASH_HOME entries, or else all others. `bytes` counts what was seen before them. */
static void trim(const struct strvec *dirs, bool homes, uint64_t *bytes)
{
    size_t count = 0;

    VEC_EACH (const char *, dir, dirs) {
        AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;
        if (open_and_check_age(dir, &entry)) {
            trash_entry_remove(&entry);
            continue;
        }
        if (entry.contents_fd < 0 || (entry.kind == TRASH_HOME) != homes)
            continue;
        uint64_t limit = size_limit(&entry);
        *bytes += entry.bytes;
        if (count++ > 0 && *bytes > limit && trash_entry_remove(&entry) == 0 && !homes)
            log_warning("the trash holds %s at most, so what it had of session %s has gone early",
                        size_format(limit).text, entry.name);
    }
}

/* Caches get only the room that work leaves. */
void trash_trim(void)
{
    AUTO_OWNED struct strvec dirs = {0};
    uint64_t bytes = 0;

    trash_list(&dirs);
    trim(&dirs, false, &bytes);
    trim(&dirs, true, &bytes);
}

int trash_empty(bool dry_run, struct trash_total *total)
{
    AUTO_OWNED struct strvec dirs = {0};
    int result = 0;

    trash_list(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;
        bool is_complete = trash_entry_open(dir, &entry) == 0;
        int r = dry_run ? 0 : trash_entry_remove(&entry);
        if (r == 0) {
            total->entries += is_complete;
            total->bytes += entry.bytes;
        } else if (r != -EWOULDBLOCK && r != -ENOENT) {
            result = fail_errno(r, "cannot remove %s", dir);
        }
    }
    return result;
}
