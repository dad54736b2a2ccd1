#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "review/changes/kept_files.h"
#include "review/changes/select.h"
#include "review/trash/disposable.h"
#include "review/trash/expiry.h"
#include "review/trash/link_tree.h"
#include "review/trash/trash.h"
#include "review/trash/trash_entry.h"
#include "session/agent_files.h"
#include "session/control_client.h"
#include "session/session_dir.h"

#include <fcntl.h>

/* These are of use to a running session alone. */
static const char *const PASSING[] = {LOCK_NAME, "control", "usher", "logins"};

/* A running session keeps these when it is emptied, but for the work in its kept directories. */
static bool stays_while_running(const char *name)
{
    return strcmp(name, "merges") == 0 || strcmp(name, KEPT_DIR) == 0 || is_agent_state_dir(name);
}

/* Returns the number of changes that are left. A session that cannot be reviewed is kept whole. */
static size_t drop_disposable(struct session *session)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_OWNED struct strvec folders = {0};
    AUTO_BUF struct buf steps = {0};
    size_t count = 0;

    if (review_quick(session, &review) < 0)
        return 0;
    disposable_list(&review, &folders);
    VEC_EACH (const char *, folder, &folders)
        buf_add(&steps, &(struct update_step){.path = folder}, sizeof(struct update_step));
    /* A daemon also brings its journal up to date for this. */
    if (folders.count > 0 || session->lock_fd < 0)
        session_update(session, UPDATE_DISCARD, (void *)steps.data, folders.count);
    VEC_EACH (const struct change *, change, &review.changes)
        count += change_is_listed(change) && !path_args_match(&folders, change->path);
    return count;
}

static size_t drop_disposable_silently(struct session *session)
{
    struct log_capture capture;

    log_capture_begin(&capture);
    size_t count = drop_disposable(session);
    free(log_capture_end(&capture));
    return count;
}

/* A part may be a session of its own, with a daemon of its own. */
static int carry_part(struct tree_linker *linker, const struct session *session, const char *name)
{
    AUTO_FREE char *dir = path_join(session->dir, name);
    AUTO_FREE char *manifest = path_join(name, MANIFEST_NAME);
    AUTO_SESSION struct session *inner = NULL;
    struct pause pause;

    if (linker->may_link || faccessat(session->dir_fd, manifest, F_OK, 0) < 0)
        return link_tree(linker, name);
    int r = session_open(dir, &inner);
    if (r == 0)
        r = pause_begin(inner, &pause);
    if (r < 0)
        return r;
    r = link_tree(linker, name);
    return pause_end(&pause) ? r : -EBUSY;
}

/* Each kept directory is copied whole, since its journal knows all its files. */
static int carry_kept_work(struct tree_linker *linker, const struct session *session)
{
    AUTO_OWNED struct strvec dirs = {0};

    if (!kept_files_have_work(session))
        return 0;
    int r = checked(mkdirat(linker->to_fd, KEPT_DIR, 0700));
    if (r == 0)
        r = kept_list(session, &dirs);
    for (size_t i = 0; r == 0 && i < dirs.count; i++)
        r = carry_part(linker, session, path_relative(dirs.items[i], session->dir));
    return r;
}

static int carry_parts(const struct session *session, struct trash_entry *entry)
{
    bool is_stopped = session->lock_fd >= 0;
    AUTO_TREE_LINKER struct tree_linker linker = {
        .from_fd = session->dir_fd, .to_fd = entry->contents_fd, .may_link = is_stopped};
    AUTO_OWNED struct strvec names = {0};
    int r = session_dir_list(session, &names);

    VEC_EACH (const char *, name, &names) {
        if (r == 0 && !IS_ONE_OF(name, PASSING) && (is_stopped || !stays_while_running(name)))
            r = carry_part(&linker, session, name);
    }
    if (r == 0 && !is_stopped)
        r = carry_kept_work(&linker, session);
    entry->bytes = linker.bytes;
    entry->has_copies = linker.has_copies;
    return r;
}

static int fill(const struct session *session, struct trash_entry *entry)
{
    struct pause pause;
    int r = pause_begin(session, &pause);

    if (r < 0)
        return r;
    r = carry_parts(session, entry);
    return pause_end(&pause) ? r : -EBUSY;
}

static int trash_whole(struct session *session, enum trash_kind kind, size_t changes)
{
    AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;

    entry.changes = changes;
    int r = trash_entry_begin(session, kind, &entry);
    if (r == 0)
        r = fill(session, &entry);
    if (r == 0)
        r = trash_entry_finish(&entry);
    if (r < 0)
        return fail_errno(r,
                          "session %s stays, since it cannot be put in the trash (`gym gc --now` "
                          "empties that, and `gym discard --now` does without)",
                          session->name);
    trash_trim();
    return 0;
}

int trash_session(struct session *session)
{
    return trash_whole(session, TRASH_SESSION, drop_disposable_silently(session));
}

int trash_home(struct session *session)
{
    return trash_whole(session, TRASH_HOME, 0);
}
