/*
 * The project's parent as a plain directory of the fake root. It is filled from the session at the
 * start, and saved to it before the run directory is removed, by the run or by the next gym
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

/* A file in the filled run directory: a JSON object that says what is to be saved where. */
#define NOTE_NAME "kept"

static void exclude(const char *path, const char *top, struct strvec *excluded)
{
    const char *rest = path ? path_beneath(path, top) : NULL;

    if (rest && *rest)
        vec_push(excluded, xstrdup(rest));
}

/* Lists what gym lays out in `top`, which may be copies of the user's files. */
static void list_excluded(const struct sandbox_spec *spec, const char *top, struct strvec *excluded)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (fake_root_has(spec, mount))
            exclude(mount->target, top, excluded);
    }
    strvec_sort_unique(excluded);
}

/* The note. `path` is as the spec has it. */
static json_t *describe(const struct kept_request *request, const char *path,
                        const struct strvec *excluded)
{
    json_t *item = allocated(json_pack("{s[]}", "spared"));

    json_set_text(item, "session", request->session_dir);
    json_set_text(item, "path", path);
    VEC_EACH (const char *, each, excluded) {
        json_t *entry = allocated(json_object());
        json_set_text(entry, "path", each);
        json_array_append_new(json_object_get(item, "spared"), entry);
    }
    return item;
}

static int copy_in(const struct rundir *rundir, const struct strvec *excluded,
                   const struct session *kept, const char *place)
{
    int r = make_dirs(place, 0700);

    if (r < 0)
        return r;
    AUTO_CLOSE int to = checked(open(place, O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (to < 0)
        return to;
    AUTO_CLOSE int from = kept_open_upper(kept);
    r = from < 0 ? from : mirror_tree(from, to, excluded);
    if (r < 0)
        return r;
    return checked(symlinkat(rundir->dir, kept->dir_fd, KEPT_RUNDIR_LINK));
}

int parent_copy_fill(const struct sandbox *sandbox, const struct rundir *rundir)
{
    const struct sandbox_spec *spec = &sandbox->spec;
    const struct kept_request request = kept_request_for(spec, sandbox->session, MOUNT_PARENT);
    AUTO_FREE char *path = spec_kept_parent(spec);
    AUTO_OWNED struct strvec excluded = {0};
    AUTO_SESSION struct session *kept = NULL;
    bool has_moved = false;

    int r = path ? kept_start_first(&request, &kept) : 0;
    if (r < 0 || !path)
        return r;
    list_excluded(spec, path, &excluded);
    VEC_EACH (const char *, each, &excluded)
        has_moved |= kept_move_aside(kept, each, 0);
    r = has_moved ? kept_rescan(kept) : 0;
    if (r < 0)
        return r;

    AUTO_FREE char *place = rundir_root_path(spec, path);
    r = copy_in(rundir, &excluded, kept, place);
    if (r < 0)
        return fail_errno(r, "cannot bring the session's files to %s", place);
    AUTO_JSON json_t *note = describe(&request, path, &excluded);
    AUTO_FREE char *text = allocated(json_dumps(note, JSON_COMPACT));
    r = replace_file(rundir->fd, NOTE_NAME, text, strlen(text), false);
    return r < 0 ? fail_errno(r, "cannot write in %s", rundir->dir) : 0;
}

/* A run under another TMPDIR may have used the kept session since, and its work must stay. */
static int start_for_saving(const struct rundir *rundir, const char *session_dir,
                            struct session **kept)
{
    const struct kept_request request = {.session_dir = session_dir, .name = KEPT_PARENT};
    AUTO_FREE char *link =
        xasprintf("%s/" KEPT_DIR "/" KEPT_PARENT "/" KEPT_RUNDIR_LINK, session_dir);
    AUTO_FREE char *copied_to = NULL;

    if (read_link(AT_FDCWD, link, &copied_to) < 0 || strcmp(copied_to, rundir->dir) != 0)
        return kept_start_numbered(&request, true, kept);
    int r = kept_start(&request, kept);
    if (r < 0)
        return r;
    return checked(symlinkat(rundir->dir, (*kept)->dir_fd, KEPT_RUNDIR_LINK));
}

/* A directory that the command has removed as a whole leaves the session's as it was. */
static int save(const struct rundir *rundir, const json_t *item)
{
    AUTO_FREE char *session_dir = json_get_text(item, "session");
    AUTO_FREE char *top = json_get_text(item, "path");
    AUTO_OWNED struct strvec excluded = {0};

    if (!session_dir || !top)
        return 0;
    JSON_EACH (entry, json_object_get(item, "spared"))
        vec_push(&excluded, json_get_text(entry, "path") ?: xstrdup(""));

    AUTO_FREE char *manifest = path_join(session_dir, MANIFEST_NAME);
    AUTO_FREE char *path = xasprintf(RUNDIR_ROOT "%s", top);
    AUTO_CLOSE int from = open_beneath(rundir->fd, path, O_PATH | O_DIRECTORY, 0);
    AUTO_SESSION struct session *kept = NULL;

    if (access(manifest, F_OK) < 0 || from == -ENOENT || from == -ENOTDIR || from == -ELOOP)
        return 0;
    if (from < 0)
        return from;
    if (chmod(fd_path(from).text, 0700) < 0)
        return negative_errno();
    int r = start_for_saving(rundir, session_dir, &kept);
    if (r < 0)
        return r;
    AUTO_CLOSE int to = kept_open_upper(kept);
    int changed = to < 0 ? to : mirror_tree(from, to, &excluded);
    r = changed > 0 ? journal_create(kept) : changed;
    if (r < 0)
        return r;
    return kept_rescan(kept);
}

int parent_copy_save(const struct rundir *rundir)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(rundir->fd, NOTE_NAME, SIZE_MAX, &text);

    if (r < 0)
        return r == -ENOENT ? 0 : r;
    AUTO_JSON json_t *note = json_loadb(text.data, text.length, 0, NULL);
    r = save(rundir, note);
    if (r < 0)
        return r;
    /* The note must go first, or a half removed run directory could be saved over the whole. */
    return checked(unlinkat(rundir->fd, NOTE_NAME, 0));
}
