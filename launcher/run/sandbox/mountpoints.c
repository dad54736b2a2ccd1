#include "run/sandbox/mountpoints.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/changeset.h"
#include "overlay/update/update.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* A note is JSON, because the command that drops a mount point may be another than its maker. */
#define PATH "path"             /* of the mount point, in the project */
#define TOP_LENGTH "top_length" /* of the outermost directory above it that was missing too */

int open_made_dir(const char *base, const char *path)
{
    AUTO_CLOSE int fd = checked(open(base, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_OWNED struct strvec names = {0};

    path_split(path, &names);
    for (size_t i = 0; fd >= 0 && i < names.count; i++) {
        AUTO_CLOSE int parent = take_fd(&fd);
        int made = checked(mkdirat(parent, names.items[i], 0700));
        fd = open_beneath(parent, names.items[i], O_PATH | O_DIRECTORY, 0);
        if (fd == -ENOENT && made < 0)
            return made;
    }
    return take_fd(&fd);
}

int open_made_parent(const char *base, const char *path)
{
    AUTO_FREE char *parent = path_dirname(path);

    return open_made_dir(base, parent);
}

mode_t mountpoint_type(const struct mount *mount)
{
    struct stat st;

    if (mount->kind == MOUNT_SYMLINK || mount->kind == MOUNT_COPY)
        return 0;
    if (mount->link_to)
        return S_IFLNK;
    bool is_file = is_text(mount) || mount->kind == MOUNT_DEVICE ||
                   (is_bind(mount) && stat(mount->source, &st) == 0 && !S_ISDIR(st.st_mode));
    return is_file ? S_IFREG : S_IFDIR;
}

int mountpoint_make(const char *base, const char *path, const struct mount *mount)
{
    AUTO_CLOSE int dir_fd = open_made_parent(base, path);
    const char *name = path_basename(path);
    mode_t type = mountpoint_type(mount);

    if (dir_fd < 0)
        return dir_fd;
    if (mount->kind == MOUNT_COPY)
        return replace_file(dir_fd, name, mount->source, strlen(mount->source), false);
    int r = checked(type == S_IFDIR   ? mkdirat(dir_fd, name, 0755)
                    : type == S_IFREG ? mknodat(dir_fd, name, S_IFREG | 0600, 0)
                                      : symlinkat(mount->link_to ?: mount->source, dir_fd, name));
    return r == -EEXIST ? 0 : r;
}

/* Discarding a path that the session has deleted would bring it back. */
static void note_if_missing(struct changeset *changeset, const char *path, json_t *notes)
{
    struct stat st;

    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *prefix = xstrndup(path, (size_t)(end - path));
        if (changeset_stat(changeset, prefix, &st) != -ENOENT)
            continue;
        if (!changeset_find(changeset, prefix)) {
            json_t *note = allocated(json_object());
            json_set_text(note, PATH, path);
            json_set_count(note, TOP_LENGTH, strlen(prefix));
            json_array_append_new(notes, note);
        }
        return;
    }
}

json_t *mountpoints_note(const struct sandbox_spec *spec, struct session *session)
{
    json_t *notes = allocated(json_array());
    AUTO_CHANGESET struct changeset *changeset = NULL;

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (is_view(mount) || !path_is_within(mount->target, spec->project))
            continue;
        const char *rest = mount->target + strlen(spec->project);
        if (*rest && (changeset || changeset_read(session, &changeset) == 0))
            note_if_missing(changeset, rest + 1, notes);
    }
    return notes;
}

/* The number of a directory's entries or a file's bytes; -1 if `path` is not there. */
static off_t size_of(struct changeset *changeset, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct stat st;

    if (changeset_stat(changeset, path, &st) < 0)
        return -1;
    if (!S_ISDIR(st.st_mode))
        return st.st_size;
    return changeset_list(changeset, path, &names) < 0 ? -1 : (off_t)names.count;
}

/* The mount point, or the outermost directory that holds nothing else; NULL if it is not empty. */
static char *find_unused(struct session *session, const json_t *note)
{
    AUTO_CHANGESET struct changeset *changeset = NULL;
    AUTO_FREE char *unused = json_get_text(note, PATH);

    if (changeset_read(session, &changeset) < 0 || size_of(changeset, unused) != 0)
        return NULL;
    while (strlen(unused) > json_get_count(note, TOP_LENGTH)) {
        AUTO_FREE char *parent = path_dirname(unused);
        if (size_of(changeset, parent) != 1)
            break;
        unused[strlen(parent)] = '\0';
    }
    return TAKE_PTR(unused);
}

void mountpoints_drop(struct session *session, const json_t *notes)
{
    for (size_t i = json_array_size(notes); i-- > 0;) {
        AUTO_FREE char *unused = find_unused(session, json_array_get(notes, i));
        if (unused)
            session_update(session, UPDATE_DISCARD, &(struct update_step){.path = unused}, 1);
    }
}
