#include "run/remote/transfer/git/git_upload.h"

#include "git/objects.h"
#include "git/repository.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "run/remote/transfer/files/listing.h"
#include "run/remote/transfer/git/git_fetch.h"
#include "run/remote/transfer/git/send_objects.h"
#include "run/remote/transfer/git/sent_config.h"
#include "run/remote/transfer/notices.h"

#include <inttypes.h>

#define PURPOSE "upload to the remote repository"

enum {
    MAX_KNOWN_COMMITS = 10 * 1000,
    MAX_NEW_BRANCHES = 10,
    MAX_REF_DEPTH = 16,
    MAX_ATTEMPTS = 3,
};

static bool wants_any(UNUSED const char *name, UNUSED bool is_link)
{
    return true;
}

static uint64_t version_of_dir(const char *git_dir)
{
    AUTO_FREE char *refs = path_join(git_dir, "refs");
    AUTO_OWNED struct strvec names = {0};

    find_files(refs, MAX_REF_DEPTH, wants_any, &names);
    strvec_sort(&names);
    argv_add(&names, WORDS("../HEAD", "../index", "../packed-refs", "../reftable/tables.list",
                           "../logs/refs/stash", "../MERGE_HEAD"));
    return git_dir_version(refs, WORDS_OF(&names));
}

/* A number that changes with the view's snapshot, and takes no git to find. */
static uint64_t view_version(const struct repo_pair *pair)
{
    AUTO_FREE char *link =
        S_ISREG(pair->record->seen.mode) ? gitfile_read(pair->dir, ".git", GITDIR_PREFIX) : NULL;
    AUTO_FREE char *own = path_from(pair->dir, link ?: ".git");
    AUTO_FREE char *common = gitfile_read(own, "commondir", "");
    AUTO_FREE char *shared = common ? path_from(own, common) : NULL;

    if (!shared)
        return version_of_dir(own);
    return version_of_dir(shared) * 3 +
           git_dir_version(own, WORDS("HEAD", "MERGE_HEAD", "index", "reftable/tables.list"));
}

/* Appends the keys that the remote side has otherwise, and those that are new in the view. */
static void list_changes(const struct repo_pair *pair, struct strvec *changes)
{
    AUTO_FREE char *note = repo_note_key(pair, "offered");
    AUTO_SNAPSHOT struct snapshot offered = {0};
    AUTO_OWNED struct strvec keys = {0};

    snapshot_parse(&offered, records_note(&pair->transfer->records, note));
    snapshots_diff(&pair->agreed, &pair->view, &keys);
    VEC_EACH (const char *, key, &keys) {
        bool is_users_stash = starts_with(key, STASH_KEY) && *snapshot_get(&pair->view, key) &&
                              !starts_with(snapshot_get(&pair->view, key), STASH_EMAIL " ");
        if (strcmp(key, "mark") != 0 && strcmp(key, "rebasing") != 0 && !is_users_stash &&
            (*snapshot_get(&pair->agreed, key) || !snapshots_agree_on(&offered, &pair->view, key) ||
             strcmp(key, snapshot_get(&pair->view, "HEAD")) == 0))
            vec_push(changes, xstrdup(key));
    }
}

static bool is_always_sent(const struct repo_pair *pair, const char *key)
{
    return !starts_with(key, "refs/") || *snapshot_get(&pair->agreed, key) ||
           strcmp(key, snapshot_get(&pair->view, "HEAD")) == 0 ||
           strcmp(key, "refs/heads/main") == 0 || strcmp(key, "refs/heads/master") == 0;
}

static int choose(const struct repo_pair *pair, const char *key, struct snapshot *target,
                  struct sent_history *history)
{
    const char *id = snapshot_id(&pair->view, key);

    snapshot_copy_item(target, &pair->view, key);
    return *id ? sent_history_add(pair, history, id) : 0;
}

/* `refs` has lines of a name, an id and, for a tag, the id that it points to; the newest first. */
static int choose_new_refs(const struct repo_pair *pair, const struct strvec *changes,
                           const struct strvec *refs, struct snapshot *target,
                           struct sent_history *history)
{
    size_t branches = 0;
    int r = 0;

    VEC_EACH (const char *, line, refs) {
        AUTO_FREE char *name = xstrndup(line, strcspn(line, " "));
        if (r == 0 && starts_with(name, "refs/heads/") && strvec_has(changes, name) &&
            branches++ < MAX_NEW_BRANCHES)
            r = choose(pair, name, target, history);
    }
    VEC_EACH (char *, rest, refs) {
        const char *name = strsep(&rest, " ");
        const char *id = strsep(&rest, " ");
        if (rest && strvec_has(changes, name) && strcmp(id, snapshot_get(&pair->view, name)) == 0 &&
            sent_history_has(history, *rest ? rest : id))
            snapshot_copy_item(target, &pair->view, name);
    }
    return r;
}

static void join_to_head(const struct repo_pair *pair, const struct snapshot *target,
                         struct sent_history *history)
{
    const char *head = snapshot_head(target);

    sent_history_join(pair, history, head, snapshot_head(&pair->agreed));
    VEC_EACH (const struct snapshot_item *, item, &target->items) {
        if ((starts_with(item->key, "refs/heads/") || strcmp(item->key, "MERGE_HEAD") == 0) &&
            !snapshots_agree_on(target, &pair->agreed, item->key))
            sent_history_join(pair, history, head, item->value.data);
    }
}

static int choose_target(const struct repo_pair *pair, struct snapshot *target,
                         struct sent_history *history)
{
    AUTO_FREE char *agreed = snapshot_format(&pair->agreed);
    AUTO_OWNED struct strvec changes = {0};
    AUTO_OWNED struct strvec refs = {0};
    int r = repo_ask(pair,
                     WORDS("for-each-ref", "--sort=-creatordate",
                           "--format=%(refname) %(objectname) %(*objectname)"),
                     NULL, &refs);

    snapshot_parse(target, agreed);
    snapshot_set(target, "mark", "yes");
    list_changes(pair, &changes);
    VEC_EACH (const char *, key, &changes) {
        if (r == 0 && is_always_sent(pair, key))
            r = choose(pair, key, target, history);
    }
    r = r ?: choose_new_refs(pair, &changes, &refs, target, history);
    if (r == 0)
        join_to_head(pair, target, history);
    return r < 0 || sent_history_close(pair, history) < 0 ? -ENOEXEC : 0;
}

/* Makes the remote repository if need be, and takes its changes. Returns 1 if it cannot be used. */
static int look_at_remote(struct repo_pair *pair, struct sent_history *history)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CALL struct call call = CALL_INIT;

    buf_printf(&text,
               "command -v git >/dev/null || exit 0\n"
               "g rev-parse 2>/dev/null || init %s || exit\n"
               "show_snapshot && g rev-list --all --max-count=%d\n",
               snapshot_object_format(&pair->view), MAX_KNOWN_COMMITS);
    int r = repo_start_remotely(pair, text.data, false, &call);
    if (r < 0)
        return r;
    bool is_whole = repo_read_remote(pair, &call);
    for (const char *line; (line = call_read_line(&call)) && is_object_id(line) &&
                           history->had.entries.count < MAX_KNOWN_COMMITS;)
        strmap_get(&history->had, line);
    r = call_finish(&call, PURPOSE);
    pair->transfer->remote.has_no_git = r == 0 && !is_whole;
    if (r < 0 || !is_whole)
        return r ?: 1;
    return git_take_changes(pair) ?: pair->record->error < 0;
}

/*
 * What the remote side has refused stays as it was agreed, so that it is no remote change. Returns
 * 1 if the next upload is to try again.
 */
static int apply(struct repo_pair *pair, const struct snapshot *target,
                 const struct buf *first_steps)
{
    AUTO_BUF struct buf text = {0};
    AUTO_OWNED struct strvec keys = {0};
    AUTO_CALL struct call call = CALL_INIT;

    buf_printf(&text, "[ \"$(git_snapshot | checksum)\" = %015" PRIx64 " ] || exit %d\n%s",
               pair->checksum, STATUS_CHANGED, first_steps->data ?: "");
    if (!*snapshot_get(&pair->agreed, "mark"))
        git_add_repo_config(pair, &text);
    buf_add_line(&text, "g config gym.uploaded true || exit");
    repo_add_steps(&pair->agreed, target, NULL, &text);
    if (!snapshots_agree_on(&pair->agreed, target, "index")) {
        git_add_index_flags(pair, &text);
        buf_add_line(&text, "settle_index");
    }
    buf_add_line(&text, "show_snapshot");
    int r = repo_start_remotely(pair, text.data, false, &call);
    if (r < 0)
        return r;
    bool is_whole = repo_read_remote(pair, &call);
    r = call_finish(&call, PURPOSE);
    if (r < 0 || !is_whole)
        return r ?: -ENOEXEC;
    bool is_behind = false;
    snapshots_diff(&pair->agreed, target, &keys);
    VEC_EACH (const char *, key, &keys) {
        if (!snapshots_agree_on(&pair->agreed, &pair->remote, key)) {
            snapshot_copy_item(&pair->agreed, target, key);
            continue;
        }
        notice_path(pair->transfer, key, "cannot be set in the remote repository");
        is_behind |= !starts_with(key, "refs/") || strcmp(key, snapshot_get(target, "HEAD")) == 0;
    }
    return repo_pair_save(pair) ?: (int)is_behind;
}

static int send_changes(struct repo_pair *pair, struct upload_progress *progress)
{
    AUTO_SENT_HISTORY struct sent_history history = {0};
    AUTO_SNAPSHOT struct snapshot target = {0};
    AUTO_BUF struct buf steps = {0};
    int r = look_at_remote(pair, &history) ?: choose_target(pair, &target, &history);

    r = r ?: send_objects(pair, &target, &history, progress, &steps);
    return r ?: apply(pair, &target, &steps);
}

static void tell_of_rebase(const struct repo_pair *pair)
{
    if (!*snapshot_get(&pair->view, "rebasing") || pair->record->is_announced)
        return;
    pair->record->is_announced = true;
    notice_path(pair->transfer, pair->record->path,
                "has an unfinished rebase, which commands cannot continue or abort. They can "
                "resolve its conflicts, and the user then continues it");
}

static int upload_repository(struct transfer *transfer, struct record *record,
                             struct upload_progress *progress)
{
    AUTO_REPO_PAIR struct repo_pair pair;
    AUTO_OWNED struct strvec changes = {0};

    repo_pair_open(transfer, record, &pair);
    uint64_t version = view_version(&pair);
    bool is_lost = pair.agreed.items.count > 0 && !record->listed.mode;
    if (version == record->agreed.view.ino && !is_lost)
        return 0;
    if (!repo_read_view(&pair)) {
        notice_not_sent(transfer, record, "git cannot read it");
        return 0;
    }
    tell_of_rebase(&pair);
    list_changes(&pair, &changes);
    int r = changes.count > 0 || is_lost ? -EBUSY : 0;
    for (int i = 0; r == -EBUSY && i < MAX_ATTEMPTS; i++)
        r = send_changes(&pair, progress);
    if (r == -ENOEXEC)
        notice_not_sent(transfer, record, "git cannot read all of it");
    if (r == 1 || r == -EBUSY || r == -ENOEXEC)
        return 0;
    if (r < 0)
        return r;

    AUTO_FREE char *note = repo_note_key(&pair, "offered");
    AUTO_FREE char *offered = snapshot_format(&pair.view);
    struct agreed agreed = record->agreed;
    agreed.view.ino = version;
    if (changes.count > 0 || is_lost)
        records_set_note(&transfer->records, note, offered);
    records_agree(&transfer->records, record, &agreed);
    return 0;
}

int git_upload_all(struct transfer *transfer, struct upload_progress *progress)
{
    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (!record->seen.mode || strcmp(path_basename(record->path), ".git") != 0 ||
            !listing_enters(record->parent) || transfer->remote.has_no_git)
            continue;
        int r = upload_repository(transfer, record, progress);
        if (transfer->remote.has_no_git && progress->is_shown)
            log_warning("the remote sandbox's image has no git, so it gets no repository");
        /* A damaged remote repository, which has been told of, must not keep commands from running.
         */
        if (r < 0 && r != -EIO && r != -EACCES)
            return r;
    }
    return 0;
}
