/*
 * The kept directories as plain directories of the fake root. They are filled from the session at
 * the start, and saved to it before the run directory is removed, by the run or by the next gym
 * command.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/directory/directory.h"
#include "run/sandbox/kept/kept.h"
#include "run/spec/parts.h"
#include "session/journal_file.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <string.h>

/* A file in the filled run directory: a JSON array that says what is to be saved where. */
#define LIST_NAME "kept"

struct kept_copy {
    char *session_dir;
    char *name;
    char *path;             /* as the spec has it */
    struct strvec excluded; /* what gym lays out in it, which may be copies of the user's files */
};

#define AUTO_KEPT_COPY AUTO(kept_copy_clear)

static void kept_copy_clear(struct kept_copy *copy)
{
    free(copy->session_dir);
    free(copy->name);
    free(copy->path);
    vec_free_items(&copy->excluded);
}

static json_t *kept_copy_to_json(const struct kept_copy *copy)
{
    json_t *object = allocated(json_pack("{s[]}", "spared"));

    json_set_text(object, "session", copy->session_dir);
    json_set_text(object, "name", copy->name);
    json_set_text(object, "path", copy->path);
    VEC_EACH (const char *, path, &copy->excluded) {
        json_t *item = allocated(json_object());
        json_set_text(item, "path", path);
        json_array_append_new(json_object_get(object, "spared"), item);
    }
    return object;
}

static bool kept_copy_from_json(const json_t *object, struct kept_copy *copy)
{

    copy->session_dir = json_get_text(object, "session");
    copy->name = json_get_text(object, "name");
    copy->path = json_get_text(object, "path");
    JSON_EACH (item, json_object_get(object, "spared"))
        vec_push(&copy->excluded, json_get_text(item, "path") ?: xstrdup(""));
    return copy->session_dir && copy->name && copy->path;
}

static void exclude(struct kept_copy *copy, const char *path)
{
    const char *rest = path ? path_beneath(path, copy->path) : NULL;

    if (rest && *rest)
        vec_push(&copy->excluded, xstrdup(rest));
}

static void list_excluded(const struct sandbox_spec *spec, struct kept_copy *copy)
{
    AUTO_FREE char *parent = spec_kept_parent(spec);

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (fake_root_has(spec, mount))
            exclude(copy, mount->target);
    }
    exclude(copy, parent);
    strvec_sort_unique(&copy->excluded);
}

static int copy_in(const struct rundir *rundir, const struct kept_copy *copy,
                   const struct session *kept, const char *place)
{
    int r = make_dirs(place, 0700);

    if (r < 0)
        return r;
    AUTO_CLOSE int to = checked(open(place, O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (to < 0)
        return to;
    AUTO_CLOSE int from = kept_open_upper(kept);
    r = from < 0 ? from : mirror_tree(from, to, &copy->excluded, false);
    if (r < 0)
        return r;
    return checked(symlinkat(rundir->dir, kept->dir_fd, KEPT_RUNDIR_LINK));
}

static int fill(const struct sandbox_spec *spec, const struct kept_request *request,
                const char *path, const struct rundir *rundir, json_t *list)
{
    AUTO_KEPT_COPY struct kept_copy copy = {.session_dir = xstrdup(request->session_dir),
                                            .name = xstrdup(request->name),
                                            .path = xstrdup(path)};
    AUTO_SESSION struct session *kept = NULL;
    bool has_moved = false;
    int r = kept_start_first(request, &kept);

    if (r < 0)
        return r;
    list_excluded(spec, &copy);
    VEC_EACH (const char *, excluded, &copy.excluded)
        has_moved |= kept_move_aside(kept, excluded, 0);
    r = has_moved ? kept_rescan(kept) : 0;
    if (r < 0)
        return r;
    json_array_append_new(list, kept_copy_to_json(&copy));
    AUTO_FREE char *place = rundir_root_path(spec, path);
    r = copy_in(rundir, &copy, kept, place);
    return r < 0 ? fail_errno(r, "cannot bring the session's files to %s", place) : 0;
}

int kept_copies_fill(const struct sandbox *sandbox, const struct rundir *rundir)
{
    const struct sandbox_spec *spec = &sandbox->spec;
    const struct kept_request home = kept_request_for(spec, sandbox->session, MOUNT_HOME);
    const struct kept_request beside = kept_request_for(spec, sandbox->session, MOUNT_PARENT);
    AUTO_FREE char *parent = spec_kept_parent(spec);
    AUTO_JSON json_t *list = allocated(json_array());
    bool has_home = spec_mount_holding(spec, spec->home)->kind == MOUNT_HOME;
    int r = has_home ? fill(spec, &home, spec->home, rundir, list) : 0;

    if (r < 0)
        return r;
    r = parent ? fill(spec, &beside, parent, rundir, list) : 0;
    if (r < 0)
        return r;
    AUTO_FREE char *text = allocated(json_dumps(list, JSON_COMPACT));
    r = replace_file(rundir->fd, LIST_NAME, text, strlen(text), false);
    return r < 0 ? fail_errno(r, "cannot write in %s", rundir->dir) : 0;
}

/* A run under another TMPDIR may have used the kept session since, and its work must stay. */
static int start_for_saving(const struct rundir *rundir, const struct kept_copy *copy,
                            struct session **kept)
{
    const struct kept_request request = {.session_dir = copy->session_dir, .name = copy->name};
    AUTO_FREE char *link =
        xasprintf("%s/" KEPT_DIR "/%s/" KEPT_RUNDIR_LINK, copy->session_dir, copy->name);
    AUTO_FREE char *copied_to = NULL;

    if (read_link(AT_FDCWD, link, &copied_to) < 0 || strcmp(copied_to, rundir->dir) != 0)
        return kept_start_numbered(&request, true, kept);
    int r = kept_start(&request, kept);
    if (r < 0)
        return r;
    return checked(symlinkat(rundir->dir, (*kept)->dir_fd, KEPT_RUNDIR_LINK));
}

/* A directory that the command has removed as a whole leaves the session's as it was. */
static int save(const struct rundir *rundir, const struct kept_copy *copy)
{
    AUTO_FREE char *manifest = path_join(copy->session_dir, MANIFEST_NAME);
    AUTO_FREE char *path = xasprintf(RUNDIR_ROOT "%s", copy->path);
    AUTO_CLOSE int from = open_beneath(rundir->fd, path, O_PATH | O_DIRECTORY, 0);
    AUTO_SESSION struct session *kept = NULL;

    if (access(manifest, F_OK) < 0 || from == -ENOENT || from == -ENOTDIR || from == -ELOOP)
        return 0;
    if (from < 0)
        return from;
    if (chmod(fd_path(from).text, 0700) < 0)
        return negative_errno();
    int r = start_for_saving(rundir, copy, &kept);
    if (r < 0)
        return r;
    AUTO_CLOSE int to = kept_open_upper(kept);
    int changed = to < 0 ? to : mirror_tree(from, to, &copy->excluded, false);
    r = changed > 0 ? journal_create(kept) : changed;
    if (r < 0)
        return r;
    return kept_rescan(kept);
}

int kept_copies_save(const struct rundir *rundir)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(rundir->fd, LIST_NAME, SIZE_MAX, &text);

    if (r < 0)
        return r == -ENOENT ? 0 : r;
    AUTO_JSON json_t *list = json_loadb(text.data, text.length, 0, NULL);
    JSON_EACH (item, list) {
        AUTO_KEPT_COPY struct kept_copy copy = {0};
        r = kept_copy_from_json(item, &copy) ? save(rundir, &copy) : 0;
        if (r < 0)
            return r;
    }
    /* The list must go first, or a half removed run directory could be saved over the whole. */
    return checked(unlinkat(rundir->fd, LIST_NAME, 0));
}
