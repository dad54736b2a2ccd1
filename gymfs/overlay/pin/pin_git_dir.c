/* Pinning a git directory: its HEAD, index, refs and logs are saved, and its objects are linked. */
#include "git/objects.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "overlay/pin/pin_internal.h"

/* A directory of the project, and its entry. */
struct pinned_dir {
    struct lower *lower;
    struct pin_entry *entry;
};

DEFINE_VEC(pinned_dir_vec, struct pinned_dir);

/* Makes `dir` its child `name`. That becomes a directory of this kind, unless it is one. */
static int enter(struct pin *pin, struct pinned_dir *dir, const char *name, enum pin_kind kind)
{
    struct lower_status status;
    int r = lower_stat_unfiltered(pin->overlay, dir->lower, name, &status);

    if (r < 0 || !S_ISDIR(status.st.st_mode))
        return r ?: -ENOENT;
    if (*name)
        *dir = (struct pinned_dir){lower_get(dir->lower, name), pin_get(pin, dir->entry, name)};
    struct pin_version version = pin_version_of(kind, &status.st);
    version.flags = PIN_NO_SECRET;
    if (!pin_kind_is_dir(dir->entry->version.kind))
        pin_set(pin, dir->entry, &version);
    return 0;
}

static int find_git_dir(struct pin *pin, const char *path, struct pinned_dir *dir)
{
    AUTO_OWNED struct strvec names = {0};

    *dir = (struct pinned_dir){pin->overlay->project, pin->root};
    path_split(path, &names);
    int r = enter(pin, dir, "", PIN_CLOSED_DIR);
    for (size_t i = 0; r == 0 && i < names.count; i++)
        r = enter(pin, dir, names.items[i], i + 1 < names.count ? PIN_OPEN_DIR : PIN_CLOSED_DIR);
    return r;
}

/* What is hidden now, such as a stash that holds a secret, stays out. */
static int add_state(struct pin *pin, const struct pinned_dir *dir, const char *name, bool is_top,
                     struct pinned_dir_vec *dirs)
{
    struct lower *lower = lower_get(dir->lower, name);
    struct pin_version version;
    int r = pin_save_entry(pin, lower, &version);

    if (r < 0 || version.kind == PIN_LIVE)
        return r;
    struct pin_entry *entry = pin_get(pin, dir->entry, name);
    if (version.kind == PIN_DIR && is_top && !git_is_state_dir(name)) {
        version = (struct pin_version){.kind = PIN_LIVE};
    } else if (version.kind == PIN_DIR) {
        version.kind = PIN_CLOSED_DIR;
        if (dirs)
            vec_push(dirs, NEW(struct pinned_dir, lower, entry));
    }
    version.flags = PIN_NO_SECRET;
    pin_set(pin, entry, &version);
    return 0;
}

int pin_add_git_dir(struct pin *pin, const char *path)
{
    AUTO_OWNED struct pinned_dir_vec dirs = {0};

    vec_push(&dirs, xzalloc(sizeof(struct pinned_dir)));
    int r = find_git_dir(pin, path, dirs.items[0]);
    if (r < 0)
        return r;
    VEC_EACH (const struct pinned_dir *, dir, &dirs) {
        AUTO_OWNED struct strvec names = {0};
        r = lower_list(pin->overlay, dir->lower, &names);
        for (size_t i = 0; r == 0 && i < names.count; i++)
            r = add_state(pin, dir, names.items[i], dir_at == 0, &dirs);
        if (r < 0 && r != -ENOENT)
            return r;
    }
    return 0;
}

/* git can do without a pack's other files. */
static bool holds_objects(const char *dir, const char *name)
{
    if (strcmp(dir, "pack") != 0)
        return loose_is_object_name(dir, name);
    return !starts_with(name, ".") &&
           (ends_with(name, ".pack") || ends_with(name, ".idx") || ends_with(name, ".promisor"));
}

/* Only what the view shows as it is gets a link, since nothing filters the links. */
static int link_object(struct pin *pin, const struct pinned_dir *dir, const char *name)
{
    struct lower *lower = lower_get(dir->lower, name);
    struct lower_status status;
    struct stat opened;
    AUTO_CLOSE int fd = lower_open(pin->overlay, lower, &status);

    if (fd < 0 || fstat(fd, &opened) < 0 || !is_same_inode(&opened, &status.st))
        return 0;
    AUTO_FREE char *path = lower_path(lower);
    AUTO_FREE char *link = pin_link_path(pin, path);
    int r = pin_link(fd, link);
    if (r == 0)
        pin_set(pin, pin_get(pin, dir->entry, name),
                &(struct pin_version){PIN_LINKED, .flags = PIN_NO_SECRET});
    return r;
}

/* -EXDEV if the session lies on another file system. */
static int link_objects(struct pin *pin, const struct pinned_dir *objects)
{
    AUTO_OWNED struct strvec subdirs = {0};

    lower_list(pin->overlay, objects->lower, &subdirs);
    VEC_EACH (const char *, subdir, &subdirs) {
        AUTO_OWNED struct strvec names = {0};
        struct pinned_dir dir = *objects;
        if ((strlen(subdir) != 2 && strcmp(subdir, "pack") != 0) ||
            enter(pin, &dir, subdir, PIN_OPEN_DIR) < 0)
            continue;
        lower_list(pin->overlay, dir.lower, &names);
        VEC_EACH (const char *, name, &names) {
            if (holds_objects(subdir, name) && link_object(pin, &dir, name) == -EXDEV)
                return -EXDEV;
        }
    }
    return 0;
}

/* No reflog keeps a blob that was only staged, so without links at least those are saved. */
static int save_staged(struct pin *pin, const struct pinned_dir *objects, const char *git_dir)
{
    AUTO_FREE char *path = path_normalize(pin->overlay->session->project, git_dir);
    struct staged_changes *staged = staged_changes_new(path);
    int r = 0;

    staged_changes_update(staged);
    VEC_EACH (const struct raw_change *, change, &staged->diff.changes) {
        AUTO_FREE char *subdir = xstrndup(change->id, 2);
        struct pinned_dir dir = *objects;
        if (r == 0 && enter(pin, &dir, subdir, PIN_OPEN_DIR) == 0)
            r = add_state(pin, &dir, change->id + 2, false, NULL);
    }
    staged_changes_free(staged);
    return r;
}

int pin_add_objects(struct pin *pin, const char *common_dir, const char *git_dir)
{
    struct pinned_dir objects;

    if (find_git_dir(pin, common_dir, &objects) < 0 ||
        enter(pin, &objects, "objects", PIN_OPEN_DIR) < 0 || link_objects(pin, &objects) == 0)
        return 0;
    AUTO_FREE char *path = path_join(common_dir, "objects/");
    AUTO_FREE char *links = pin_link_path(pin, path);
    remove_tree(pin->overlay->session->dir_fd, path_relative(links, pin->session_dir));
    return save_staged(pin, &objects, git_dir);
}
