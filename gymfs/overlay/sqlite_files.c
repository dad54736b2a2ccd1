#include "overlay/sqlite_files.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/str.h"
#include "overlay/overlay_internal.h"

#include <string.h>

static const char *const SUFFIXES[SIDE_FILES] = {
    [SIDE_FILE_WAL] = "-wal",
    [SIDE_FILE_JOURNAL] = "-journal",
    [SIDE_FILE_SHM] = "-shm",
};

char *side_file_name(const char *database, enum side_file which)
{
    return xasprintf("%s%s", database, SUFFIXES[which]);
}

char *side_file_owner(const char *name, enum side_file *which)
{
    for (*which = 0; *which < SIDE_FILES; ++*which) {
        if (!ends_with(name, SUFFIXES[*which]))
            continue;
        size_t length = strlen(name) - strlen(SUFFIXES[*which]);
        return length > 0 && name[length - 1] != '/' ? xstrndup(name, length) : NULL;
    }
    return NULL;
}

bool is_database(int fd)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];

    return fd >= 0 && pread_full(fd, start, sizeof start, 0) == sizeof start &&
           memcmp(start, magic, sizeof magic) == 0;
}

bool side_file_is_superseded(struct overlay *overlay, const struct node *dir, const char *name)
{
    enum side_file which;
    AUTO_FREE char *owner = side_file_owner(name, &which);
    const struct dentry *dentry = owner ? dentry_find(dir, owner) : NULL;

    return dentry && S_ISREG(dentry->node->type) && dentry->node->in_upper &&
           is_database(upper_fd(overlay, dentry->node));
}
