#include "sandbox/placeholders.h"

#include "base/alloc.h"
#include "base/path.h"
#include "layer/amend.h"
#include "layer/snapshot.h"

#include <string.h>

struct note {
    const char *path;  /* of the mount point, in the project */
    size_t top_length; /* of the outermost folder on the way that was missing too */
};

static bool is_touched(const struct snapshot *snapshot, const char *path)
{
    VEC_EACH (const struct delta *, delta, &snapshot->deltas) {
        if (strcmp(delta->path, path) == 0)
            return true;
    }
    return false;
}

/* Discarding a path that the session has deleted would bring it back. */
static void note_if_missing(struct snapshot *snapshot, const char *path, struct vec *notes)
{
    struct stat st;

    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *way = xstrndup(path, (size_t)(end - path));
        if (snapshot_stat(snapshot, way, &st) != -ENOENT)
            continue;
        if (!is_touched(snapshot, way)) {
            struct note *note = xzalloc(sizeof *note);
            *note = (struct note){path, strlen(way)};
            vec_push(notes, note);
        }
        return;
    }
}

void placeholders_note(const struct plan *plan, struct session *session, struct vec *notes)
{
    AUTO_SNAPSHOT struct snapshot *snapshot = NULL;

    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        if (is_view(mount) || !path_is_within(mount->target, plan->project))
            continue;
        const char *rest = mount->target + strlen(plan->project);
        if (*rest && (snapshot || snapshot_take(session, &snapshot) == 0))
            note_if_missing(snapshot, rest + 1, notes);
    }
}

/* Its entries or its bytes; -1 if it is not there. */
static off_t size_of(struct snapshot *snapshot, const char *path)
{
    AUTO_STRINGS struct vec names = {0};
    struct stat st;

    if (snapshot_stat(snapshot, path, &st) < 0)
        return -1;
    if (!S_ISDIR(st.st_mode))
        return st.st_size;
    return snapshot_list(snapshot, path, &names) < 0 ? -1 : (off_t)names.count;
}

/* The mount point, or the outermost folder that holds nothing else; NULL if it is not empty. */
static char *find_spare(struct session *session, const struct note *note)
{
    AUTO_SNAPSHOT struct snapshot *snapshot = NULL;
    AUTO_FREE char *spare = xstrdup(note->path);

    if (snapshot_take(session, &snapshot) < 0 || size_of(snapshot, spare) != 0)
        return NULL;
    while (strlen(spare) > note->top_length) {
        AUTO_FREE char *parent = path_parent(spare);
        if (size_of(snapshot, parent) != 1)
            break;
        spare[strlen(parent)] = '\0';
    }
    return TAKE_PTR(spare);
}

void placeholders_drop(struct session *session, struct vec *notes)
{
    for (struct note *note; (note = vec_pop(notes)); free(note)) {
        AUTO_FREE char *spare = find_spare(session, note);
        if (spare)
            session_amend(session, AMEND_DISCARD, &(struct amend_step){.path = spare}, 1);
    }
    vec_clear(notes);
}
