#include "run/backend/directory/kept_rundir.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/journal/journal.h"
#include "run/backend/directory/fake_root.h"
#include "run/sandbox/kept_session.h"
#include "run/sandbox/mirror_tree.h"
#include "run/spec/kept_dirs.h"
#include "session/kept_dirs.h"
#include "session/manifest.h"
#include <fcntl.h>
#include <string.h>

/* On the run directory, once it is filled: a JSON array that says what is to be saved where. */
#define NOTE "kept"

struct lent_dir {
    char *session_dir;
    char *name;
    char *path;           /* as the spec has it */
    struct strvec spared; /* what gym lays out in it, which may be copies of the user's files */
};

#define AUTO_LENT_DIR AUTO(lent_dir_clear)

static void lent_dir_clear(struct lent_dir *dir)
{
    free(dir->session_dir);
    free(dir->name);
    free(dir->path);
    vec_free_items(&dir->spared);
}

static json_t *lent_dir_to_json(const struct lent_dir *dir)
{
    json_t *object = allocated(json_pack("{s[]}", "spared"));

    json_set_text(object, "session", dir->session_dir);
    json_set_text(object, "name", dir->name);
    json_set_text(object, "path", dir->path);
    VEC_EACH (const char *, path, &dir->spared) {
        json_t *item = allocated(json_object());
        json_set_text(item, "path", path);
        json_array_append_new(json_object_get(object, "spared"), item);
    }
    return object;
}

static bool lent_dir_from_json(const json_t *object, struct lent_dir *dir)
{
    const json_t *spared = json_object_get(object, "spared");

    dir->session_dir = json_get_text(object, "session");
    dir->name = json_get_text(object, "name");
    dir->path = json_get_text(object, "path");
    for (size_t i = 0; i < json_array_size(spared); i++)
        vec_push(&dir->spared, json_get_text(json_array_get(spared, i), "path") ?: xstrdup(""));
    return dir->session_dir && dir->name && dir->path;
}

static void spare(struct lent_dir *dir, const char *path)
{
    const char *rest = path ? path_beneath(path, dir->path) : NULL;

    if (rest && *rest)
        vec_push(&dir->spared, xstrdup(rest));
}

static void list_spared(const struct sandbox_spec *spec, struct lent_dir *dir)
{
    AUTO_FREE char *parent = kept_parent(spec);

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (fake_root_has(spec, mount))
            spare(dir, mount->target);
    }
    spare(dir, parent);
    strvec_sort_unique(&dir->spared);
}

static char *place_of(const struct rundir *rundir, const struct lent_dir *dir)
{
    return xasprintf("%s/" FAKE_ROOT_NAME "%s", rundir->dir, dir->path);
}

static int open_upper(const struct session *kept)
{
    return open_beneath(kept->dir_fd, "upper", O_PATH | O_DIRECTORY, 0);
}

static int copy_in(const struct rundir *rundir, const struct lent_dir *dir,
                   const struct session *kept)
{
    AUTO_FREE char *place = place_of(rundir, dir);
    int r = make_dirs(place, 0700);
    AUTO_CLOSE int to = r < 0 ? r : checked(open(place, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_CLOSE int from = to < 0 ? to : open_upper(kept);

    r = from < 0 ? from : mirror_tree(from, to, &dir->spared);
    if (r >= 0)
        r = checked(symlinkat(rundir->dir, kept->dir_fd, KEPT_RUNDIR_LINK));
    return r < 0 ? fail_errno(r, "cannot bring the session's files to %s", place) : 0;
}

static int fill(const struct sandbox_spec *spec, const struct kept_request *request,
                const char *path, const struct rundir *rundir, json_t *note)
{
    AUTO_LENT_DIR struct lent_dir dir = {.session_dir = xstrdup(request->session_dir),
                                         .name = xstrdup(request->name),
                                         .path = xstrdup(path)};
    AUTO_SESSION struct session *kept = NULL;
    bool has_moved = false;
    int r = kept_start_first(request, &kept);

    if (r < 0)
        return r;
    list_spared(spec, &dir);
    VEC_EACH (const char *, spared, &dir.spared)
        has_moved |= kept_move_aside(kept, spared, 0);
    r = has_moved ? kept_rescan(kept) : 0;
    json_array_append_new(note, lent_dir_to_json(&dir));
    return r < 0 ? r : copy_in(rundir, &dir, kept);
}

int kept_rundir_fill(const struct sandbox_spec *spec, const struct session *session,
                     const struct rundir *rundir)
{
    const struct kept_request home = kept_request_for(spec, session, MOUNT_HOME);
    const struct kept_request beside = kept_request_for(spec, session, MOUNT_PARENT);
    AUTO_FREE char *parent = kept_parent(spec);
    AUTO_JSON json_t *note = allocated(json_array());
    int r = 0;

    if (spec_mount_holding(spec, spec->home)->kind == MOUNT_HOME)
        r = fill(spec, &home, spec->home, rundir, note);
    if (r == 0 && parent)
        r = fill(spec, &beside, parent, rundir, note);
    if (r < 0)
        return r;
    AUTO_FREE char *text = allocated(json_dumps(note, JSON_COMPACT));
    r = replace_file(rundir->fd, NOTE, text, strlen(text), false);
    return r < 0 ? fail_errno(r, "cannot write in %s", rundir->dir) : 0;
}

/* A run under another TMPDIR may have used it since, and its work must not be overwritten. */
static int start_for_saving(const struct rundir *rundir, const struct lent_dir *dir,
                            struct session **kept)
{
    const struct kept_request request = {.session_dir = dir->session_dir, .name = dir->name};
    AUTO_FREE char *link =
        xasprintf("%s/" KEPT_DIR "/%s/" KEPT_RUNDIR_LINK, dir->session_dir, dir->name);
    AUTO_FREE char *lent_to = NULL;

    if (read_link(AT_FDCWD, link, &lent_to) < 0 || strcmp(lent_to, rundir->dir) != 0)
        return kept_start_new(&request, kept);
    int r = kept_start(&request, kept);
    return r < 0 ? r : checked(symlinkat(rundir->dir, (*kept)->dir_fd, KEPT_RUNDIR_LINK));
}

/* A folder that the command has removed as a whole leaves the session's as it was. */
static int save(const struct rundir *rundir, const struct lent_dir *dir)
{
    AUTO_FREE char *manifest = path_join(dir->session_dir, MANIFEST_NAME);
    AUTO_FREE char *path = xasprintf(FAKE_ROOT_NAME "%s", dir->path);
    AUTO_CLOSE int from = open_beneath(rundir->fd, path, O_PATH | O_DIRECTORY, 0);
    AUTO_SESSION struct session *kept = NULL;

    if (access(manifest, F_OK) < 0 || from == -ENOENT || from == -ENOTDIR || from == -ELOOP)
        return 0;
    int r = from < 0 ? from : checked(chmod(fd_path(from).text, 0700));
    if (r >= 0)
        r = start_for_saving(rundir, dir, &kept);
    if (r < 0)
        return r;
    AUTO_CLOSE int to = open_upper(kept);
    r = to < 0 ? to : mirror_tree(from, to, &dir->spared);
    if (r > 0)
        r = journal_create(kept);
    return r < 0 ? r : kept_rescan(kept);
}

int kept_rundir_save(const struct rundir *rundir)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(rundir->fd, NOTE, SIZE_MAX, &text);

    if (r < 0)
        return r == -ENOENT ? 0 : r;
    AUTO_JSON json_t *note = json_loadb(text.data, text.length, 0, NULL);
    for (size_t i = 0; r == 0 && i < json_array_size(note); i++) {
        AUTO_LENT_DIR struct lent_dir dir = {0};
        if (lent_dir_from_json(json_array_get(note, i), &dir))
            r = save(rundir, &dir);
    }
    /* First of all, or a run directory that is half removed could be saved over the whole. */
    return r < 0 ? r : checked(unlinkat(rundir->fd, NOTE, 0));
}
