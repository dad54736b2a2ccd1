/*
 * Putting a whole session, or some of its changes, in the trash. Dependency and build directories
 * are *disposable*: the trash does without them, since a command makes them again.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/pattern.h"
#include "lib/process.h"
#include "lib/str.h"
#include "overlay/pin/pin.h"
#include "review/changes/content.h"
#include "review/changes/outside_writes.h"
#include "review/changes/review_passes.h"
#include "review/changes/select.h"
#include "review/trash/discard_work.h"
#include "review/trash/link_tree.h"
#include "review/trash/trash.h"
#include "session/agent_files.h"
#include "session/control_client.h"
#include "session/remote_record.h"
#include "session/session_dir.h"

#include <fcntl.h>

enum {
    /* More would push the work of other sessions out of the trash. */
    MAX_TRASHED_HISTORY = 64 << 20
};

/* The topmost dependency or build directory that `change` is or lies in, or NULL. */
static char *find_disposable_dir(const struct patterns *builds, const struct change *change)
{
    for (const char *end = change->path; *end;) {
        end = strchrnul(end + 1, '/');
        if (!*end && !S_ISDIR(change->mode))
            break;
        AUTO_FREE char *dir = xstrndup(change->path, (size_t)(end - change->path));
        if (is_dependency_dir(path_basename(dir)) ||
            patterns_match_exact(builds, dir, true) == PATTERN_MATCHED)
            return TAKE_PTR(dir);
    }
    return NULL;
}

/* A project may have no ignore rules yet when it gets its first packages. */
static bool is_newly_installed(struct review *review, const char *dir)
{
    static const char *const ambiguous[] = {"vendor", "deps"}; /* people write in these too */

    return is_dependency_dir(path_basename(dir)) && !IS_ONE_OF(path_basename(dir), ambiguous) &&
           !side_mode(review->changeset, SIDE_PROJECT, dir);
}

static bool may_be_source(struct review *review, const struct change *change, const char *dir)
{
    if (change->group == GROUP_IGNORED || change_is_implied(change))
        return false;
    /* The group of a sensitive file does not tell whether git tracks it. */
    if (change->kind != CHANGE_ADDED || change->touched->from)
        return true;
    return !change_is_ignored(change) && !is_newly_installed(review, dir);
}

/*
 * Appends, sorted, the disposable directories in which the session has changed only what git
 * ignores. A quick review is enough: its changes are sorted into groups here, if need be.
 */
static void list_disposable(struct review *review, struct strvec *dirs)
{
    AUTO_PATTERNS struct patterns builds = {0};
    AUTO_OWNED struct strvec all = {0};
    AUTO_OWNED struct strvec with_source = {0};
    AUTO_SETTINGS struct settings settings = {0};
    bool has_settings = settings_load(NULL, &(struct settings_flags){0}, &settings) >= 0;

    /*
     * Only the defaults count: what a user frees of the limit on a file's size may be their data.
     */
    VEC_EACH (const struct setting *, setting, &settings.entries) {
        if (has_settings && setting->built_in && strcmp(setting->key, "large") == 0)
            patterns_add(&builds, setting->value);
    }
    VEC_EACH (const struct change *, change, &review->changes) {
        char *dir = find_disposable_dir(&builds, change);
        if (!dir)
            continue;
        vec_push(&all, dir);
        if (all.count == 1 && groups_assign(review) < 0)
            return;
        if (may_be_source(review, change, dir))
            vec_push(&with_source, xstrdup(dir));
    }
    if (io_error_since(review->io_error_seq) < 0)
        return;
    strvec_sort_unique(&all);
    strvec_sort_unique(&with_source);
    VEC_EACH (const char *, dir, &all) {
        if (!strvec_has(&with_source, dir) && !has_pending_refs_in(review, dir))
            vec_push(dirs, xstrdup(dir));
    }
}

/* Drops the disposable directories. Returns how many changes are left; 0 if the review fails. */
static size_t drop_disposable(struct session *session)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_OWNED struct strvec dirs = {0};
    size_t count = 0;

    if (review_quick(session, &review) < 0)
        return 0;
    list_disposable(&review, &dirs);
    /* A daemon gets even an empty request, which brings its journal up to date. */
    if (dirs.count > 0 || session->lock_fd < 0)
        discard_paths(session, &dirs);
    if (session->lock_fd >= 0)
        session_shrink_history(session, &dirs, MAX_TRASHED_HISTORY);
    VEC_EACH (const struct change *, change, &review.changes)
        count += change_is_listed(change) && !path_args_match(&dirs, change->path);
    return count;
}

/* Saves one entry of the session's directory, which may be a session with a daemon of its own. */
static int save_part(struct tree_linker *linker, const struct session *session, const char *name)
{
    AUTO_FREE char *dir = path_join(session->dir, name);
    AUTO_FREE char *manifest = path_join(name, MANIFEST_NAME);
    AUTO_SESSION struct session *inner = NULL;
    struct pause pause;

    if (linker->may_link || faccessat(session->dir_fd, manifest, F_OK, 0) < 0)
        return link_tree(linker, name);
    int r = session_open(dir, &inner);
    if (r < 0)
        return r;
    r = pause_begin(inner, &pause);
    if (r < 0)
        return r;
    r = link_tree(linker, name);
    return pause_end(&pause) ? r : -EBUSY;
}

/* A running session keeps these when it is emptied, but for the work in its kept directories. */
static bool stays_while_running(const char *name)
{
    return strcmp(name, "merges") == 0 || strcmp(name, KEPT_DIR) == 0 || is_agent_state_dir(name) ||
           strcmp(name, SESSION_AGENT_FILE) == 0 || strcmp(name, HISTORY_DIR) == 0 ||
           strcmp(name, NOTES_DIR) == 0;
}

static int save_parts(struct tree_linker *linker, const struct session *session)
{
    static const char *const only_while_running[] = {LOCK_NAME, "control",     "usher",
                                                     "logins",  GATEWAYS_NAME, REMOTE_DIR};
    bool is_running = session->lock_fd < 0;
    AUTO_OWNED struct strvec names = {0};
    AUTO_OWNED struct strvec kept_dirs = {0};
    int r = session_dir_list(session, &names);

    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        if (IS_ONE_OF(name, only_while_running) || (is_running && stays_while_running(name)))
            continue;
        /* These share their room with the repository, so they are neither counted nor copied. */
        if (strcmp(name, PIN_LINKS_DIR) == 0)
            pin_copy_links(session, linker->to_fd);
        else
            r = save_part(linker, session, name);
        if (r < 0)
            return r;
    }
    if (!is_running || !kept_files_have_work(session))
        return 0;
    /* Each kept directory is copied whole, since its journal knows all its files. */
    if (mkdirat(linker->to_fd, KEPT_DIR, 0700) < 0)
        return negative_errno();
    r = kept_list(session, &kept_dirs);
    for (size_t i = 0; r == 0 && i < kept_dirs.count; i++)
        r = save_part(linker, session, path_relative(kept_dirs.items[i], session->dir));
    return r;
}

/* `entry` starts as NO_TRASH_ENTRY, and stays locked until the caller clears it. */
static int save_session(const struct session *session, enum trash_kind kind,
                        struct trash_entry *entry)
{
    struct pause pause;
    int r = trash_entry_begin(session, kind, entry);

    if (r < 0)
        return r;
    AUTO_TREE_LINKER struct tree_linker linker = {
        .from_fd = session->dir_fd, .to_fd = entry->contents_fd, .may_link = session->lock_fd >= 0};
    r = pause_begin(session, &pause);
    if (r < 0)
        return r;
    r = save_parts(&linker, session);
    if (!pause_end(&pause))
        return -EBUSY;
    entry->bytes = linker.bytes;
    entry->has_copies = linker.has_copies;
    return r < 0 ? r : trash_entry_finish(entry);
}

static int trash_whole(struct session *session, enum trash_kind kind, size_t changes)
{
    AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;

    entry.changes = changes;
    int r = save_session(session, kind, &entry);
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
    struct log_capture capture;

    /* A session that cannot be reviewed is saved whole, which is worth no message. */
    log_capture_begin(&capture);
    size_t changes = drop_disposable(session);
    free(log_capture_end(&capture));
    return trash_whole(session, TRASH_SESSION, changes);
}

int trash_home(struct session *session)
{
    return trash_whole(session, TRASH_HOME, 0);
}

/* Fills an entry of TRASH_CHANGES. */
struct change_saver {
    struct changeset *changeset;
    struct trash_entry *entry;
    struct strvec *names; /* of the files, which the steps point to */
    struct buf *steps;
};

/* Saves `bytes`, or else the view's version, in the entry. Sets `file` to the new file's name. */
static int save_file(struct change_saver *saver, const struct change *change,
                     const struct buf *bytes, const char **file)
{
    char *name = xasprintf("%zu", saver->names->count);
    struct stat st;

    vec_push(saver->names, name);
    AUTO_CLOSE int fd = content_save(saver->entry->contents_fd, name, saver->changeset, change,
                                     VERSION_VIEW, bytes);
    if (fd < 0)
        return fd;
    if (fstat(fd, &st) == 0)
        saver->entry->bytes += (uint64_t)st.st_blocks * S_BLKSIZE;
    saver->entry->has_copies = true;
    *file = name;
    return 0;
}

static int save_change(struct change_saver *saver, const struct change *change)
{
    const struct touched_path *touched = change->touched;
    struct update_step step = {
        .path = change->path,
        .base = touched->base,
        .version.mode = change->mode,
        .from = S_ISDIR(change->mode) ? NULL : touched->from,
        .unmerge = UNMERGE_VERSION,
        .remake = touched->remake,
        .is_cut_short = touched->is_cut_short,
    };

    if (touched->base.mode) {
        AUTO_BUF struct buf base = {0};
        int r = changeset_read_base(saver->changeset, touched, &base);
        if (r == 0)
            r = save_file(saver, change, &base, &step.base_file);
        if (r < 0 && r != -ENODATA)
            return r;
    }
    if (S_ISREG(change->mode) || S_ISLNK(change->mode)) {
        int r = save_file(saver, change, NULL, &step.version.file);
        if (r < 0)
            return r;
    }
    buf_add(saver->steps, &step, sizeof step);
    saver->entry->changes += change_is_listed(change);
    return 0;
}

/* `entry` starts as NO_TRASH_ENTRY, and stays locked until the caller clears it. */
static int save_changes(const struct review *review, const struct change_vec *changes,
                        struct trash_entry *entry)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_BUF struct buf steps = {0};
    struct change_saver saver = {review->changeset, entry, &names, &steps};
    int r = trash_entry_begin(review->session, TRASH_CHANGES, entry);

    if (r < 0)
        return r;
    VEC_EACH (const struct change *, change, changes) {
        r = save_change(&saver, change);
        if (r < 0)
            return r;
    }
    /*
     * Without the read log, a change from an old copy of a file would pass for one from its base.
     */
    AUTO_CLOSE int fd = make_and_open_dir(entry->contents_fd, TRASH_READ_LOG);
    AUTO_TREE_LINKER struct tree_linker linker = {.from_fd = review->session->dir_fd, .to_fd = fd};
    if (fd < 0)
        return fd;
    for (const char *const *name = WORDS("reads", "versions", "merged"); *name; name++) {
        r = link_tree(&linker, *name);
        if (r < 0)
            return r;
    }
    entry->bytes += linker.bytes;
    entry->has_copies |= linker.has_copies;
    return trash_entry_finish_with_steps(entry, review->session, &steps);
}

/* Lists the changes to save. A file whose bytes the project has lost has nothing to save. */
static void choose_changes(struct review *review, const struct strvec *paths,
                           struct change_vec *chosen)
{
    AUTO_OWNED struct strvec disposable = {0};

    list_disposable(review, &disposable);
    VEC_EACH (struct change *, change, &review->changes) {
        if (path_args_match(paths, change->path) && !path_args_match(&disposable, change->path) &&
            (!change->touched->origin_lost || S_ISDIR(change->mode)))
            vec_push(chosen, change);
    }
    VEC_EACH (struct change *, merged, &review->already_merged) {
        if (path_args_match(paths, merged->path) && !path_args_match(&disposable, merged->path) &&
            review_is_own_work(review, merged))
            vec_push(chosen, merged);
    }
    vec_sort_by(chosen, path);
}

int trash_changes(struct review *review, const struct strvec *paths)
{
    AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;
    AUTO_VEC struct change_vec chosen = {0};

    choose_changes(review, paths, &chosen);
    if (chosen.count == 0)
        return 0;
    int r = save_changes(review, &chosen, &entry);
    if (r < 0)
        return fail_errno(r, "nothing was discarded, since it cannot be put in the trash (`gym gc "
                             "--now` empties that, and `gym discard --now` does without)");
    trash_trim();
    return 1;
}

/* The session may have gone on while the user was thinking. */
int trash_selected(const struct review *review, const struct strvec *paths)
{
    AUTO_REVIEW struct review now = {0};
    AUTO_OWNED struct strvec all = {0};
    int r = review_quick(review->session, &now);

    if (r < 0)
        return r;
    strvec_push_copies(&all, paths);
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->selection == SELECT_MERGE)
            vec_push(&all, xstrdup(change->path));
    }
    strvec_sort_unique(&all);
    return trash_changes(&now, &all);
}
