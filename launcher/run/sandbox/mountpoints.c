#include "run/sandbox/mountpoints.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/changeset.h"
#include "overlay/update/update.h"

#include <string.h>

/* A note is JSON, because the command that drops a mount point may be another than its maker. */
#define PATH "path"             /* of the mount point, in the project */
#define TOP_LENGTH "top_length" /* of the outermost folder on the way that was missing too */

/* Discarding a path that the session has deleted would bring it back. */
static void note_if_missing(struct changeset *changeset, const char *path, json_t *notes)
{
    struct stat st;

    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *way = xstrndup(path, (size_t)(end - path));
        if (changeset_stat(changeset, way, &st) != -ENOENT)
            continue;
        if (!changeset_find(changeset, way)) {
            json_t *note = allocated(json_object());
            json_set_text(note, PATH, path);
            json_set_count(note, TOP_LENGTH, strlen(way));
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

/* Its entries or its bytes; -1 if it is not there. */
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

/* The mount point, or the outermost folder that holds nothing else; NULL if it is not empty. */
static char *find_spare(struct session *session, const json_t *note)
{
    AUTO_CHANGESET struct changeset *changeset = NULL;
    AUTO_FREE char *spare = json_get_text(note, PATH);

    if (changeset_read(session, &changeset) < 0 || size_of(changeset, spare) != 0)
        return NULL;
    while (strlen(spare) > json_get_count(note, TOP_LENGTH)) {
        AUTO_FREE char *parent = path_dirname(spare);
        if (size_of(changeset, parent) != 1)
            break;
        spare[strlen(parent)] = '\0';
    }
    return TAKE_PTR(spare);
}

void mountpoints_drop(struct session *session, const json_t *notes)
{
    for (size_t i = json_array_size(notes); i-- > 0;) {
        AUTO_FREE char *spare = find_spare(session, json_array_get(notes, i));
        if (spare)
            session_update(session, UPDATE_DISCARD, &(struct update_step){.path = spare}, 1);
    }
}
