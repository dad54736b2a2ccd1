#include "run/backend/directory/find_files.h"

#include "lib/alloc.h"
#include "lib/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static unsigned type_of(DIR *listing, const struct dirent *entry)
{
    struct stat st;

    if (entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(listing), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        return IFTODT(st.st_mode);
    return entry->d_type;
}

static bool is_entered(const char *name)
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
        if (type == DT_DIR ? is_entered(entry->d_name) : wanted(entry->d_name, type == DT_LNK))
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
