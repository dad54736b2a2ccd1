/*
 * Moving branches without loss. gym knows its own commits from a branch's reflog, where it signs
 * each update with the session's name and age. A commit that came by any other update is the
 * user's, even if the session has built on it since.
 */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/export/repo_export.h"

static const char BY_SYNC[] = "gym --sync: ";
static const char BY_BRANCH[] = "gym branch: ";

static char *signature(const struct session *session)
{
    return xasprintf("session %s of %lld.%09ld", session->name, (long long)session->created.tv_sec,
                     session->created.tv_nsec);
}

/* With `any_age`, an earlier session of the same name counts too, as autocommits drop nothing. */
static bool is_signed(const struct repo_export *export, const char *message, bool any_age)
{
    const struct session *session = export->review->session;
    AUTO_FREE char *ours =
        any_age ? xasprintf("session %s of ", session->name) : signature(session);

    return (starts_with(message, BY_SYNC) || starts_with(message, BY_BRANCH)) &&
           strstr(message, ours);
}

/*
 * Fills in `last`, `kept` and `has_autocommits`. The reflog is read from its oldest entry, so that
 * `gyms_tips` excludes what gym had put on the branch until then. In doubt, a commit is kept.
 */
static void read_reflog(const struct repo_export *export, struct ref_update *update, bool any_age)
{
    const struct dest_repo *dest = &export->dest;
    AUTO_BUF struct buf log = {0};
    AUTO_BUF struct buf gyms_tips = {0};
    AUTO_REFS struct ref_vec entries = {0};

    git_test(
        &dest->git,
        WORDS("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", update->ref, "--"),
        NULL, &log);
    refs_parse(&log, &entries);
    for (size_t i = entries.count; i-- > 0;) {
        const struct ref *entry = entries.items[i];
        if (is_signed(export, entry->name, any_age)) {
            free(update->last);
            update->last = xstrdup(entry->id);
            update->has_autocommits |= starts_with(entry->name, BY_SYNC);
            add_git_line(&gyms_tips, "^", entry->id);
        } else if (git_is_ancestor(&dest->git, entry->id, update->old) &&
                   git_is_beyond(&dest->git, entry->id, &gyms_tips) != 0) {
            vec_push(&update->kept, xstrdup(entry->id));
        }
    }
    if (git_is_beyond(&dest->git, update->old, &gyms_tips) != 0)
        vec_push(&update->kept, xstrdup(update->old));
}

char *gym_branch_ref(const struct repo_export *export, const char *suffix)
{
    return xasprintf(GYM_HEADS "%s%s", export->review->session->name, suffix);
}

struct ref_update *ref_update_new(const struct repo_export *export, const char *suffix)
{
    struct ref_update *update = xzalloc(sizeof *update);

    update->ref = gym_branch_ref(export, suffix);
    update->old = refs_find(&export->dest.refs, update->ref);
    if (update->old)
        read_reflog(export, update, !*suffix && is_autocommit(export));
    return update;
}

void ref_update_free(struct ref_update *update)
{
    free(update->ref);
    free(update->last);
    vec_free_items(&update->kept);
    free(update->new);
    free(update->description);
    free(update);
}

static bool drops_commits(const struct git *git, const struct ref_update *update)
{
    VEC_EACH (const char *, id, &update->kept) {
        if (!git_is_ancestor(git, id, update->new))
            return true;
    }
    return false;
}

/* Appends a command for `git update-ref -z --stdin`. `old` is NULL if the ref must not exist. */
static void add_update(struct buf *commands, const char *prefix, const char *name, const char *new,
                       const char *old)
{
    buf_printf(commands, "update %s%s%c%s%c%s%c", prefix, name, '\0', new, '\0', old ?: "", '\0');
}

/* The branches move together, so one that is locked or obstructed would stop the others. */
static int verify_ref(const struct repo_export *export, const struct ref_update *update)
{
    AUTO_BUF struct buf commands = {0};

    buf_printf(&commands, "verify %s%c%s%c", update->ref, '\0', update->old ?: "", '\0');
    return git_do(&export->dest.git, WORDS("update-ref", "--no-deref", "--stdin", "-z"), &commands,
                  NULL);
}

int ref_update_check(const struct repo_export *export, const struct ref_update *update)
{
    const char *top = export->dest.git.dir;
    AUTO_FREE char *name = quote_shell(update->ref + strlen(HEADS));
    AUTO_FREE char *checkout = dest_repo_find_checkout(&export->dest, update->ref);

    if (checkout)
        return fail(-EBUSY,
                    "%s is checked out in %s, so it is not moved; switch to another branch there, "
                    "or run `git switch --detach`",
                    name, checkout);
    if (refs_find(&export->dest.refs, HEADS "gym"))
        return fail(-EEXIST,
                    "%s has a branch named gym, so git cannot make %s; rename it with `git branch "
                    "-m gym NEW-NAME`",
                    top, name);
    if (drops_commits(&export->quarantine.work_git, update))
        return fail(-EEXIST,
                    "%s in %s has commits that are not this session's, so it is not moved; keep "
                    "them under another name with `git branch -m %s NEW-NAME`",
                    name, top, name);
    return verify_ref(export, update);
}

static bool is_needless(const struct repo_export *export, const struct ref_update *update)
{
    return same_id(update->new, update->old) ||
           (same_id(update->new, update->last) &&
            git_is_ancestor(&export->quarantine.work_git, update->new, update->old));
}

void ref_updates_add(struct repo_export *export, struct ref_update *update, const char *new,
                     const char *description)
{
    update->new = xstrdup(new);
    update->description = xstrdup(description);
    if (is_needless(export, update))
        update->state = REF_UPDATE_NEEDLESS;
    else if (ref_update_check(export, update) < 0)
        update->state = REF_UPDATE_REFUSED;
    vec_push(&export->ref_updates, update);
}

bool ref_updates_have_refusal(const struct repo_export *export)
{
    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state == REF_UPDATE_REFUSED)
            return true;
    }
    return false;
}

int ref_updates_apply(const struct repo_export *export)
{
    const struct session *session = export->review->session;
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf commands = {0};

    buf_add_string(&revisions, export->tag_ids.data ?: "");
    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state != REF_UPDATE_DUE)
            continue;
        add_git_line(&revisions, "", update->new);
        add_update(&commands, "", update->ref, update->new, update->old);
    }
    /* An original with a ref no longer keeps the session, so its copy must be on a branch. */
    if (!ref_updates_have_refusal(export)) {
        VEC_EACH (const struct ref *, copy, &export->new_copies) {
            add_git_line(&revisions, "", copy->name);
            add_git_line(&revisions, "", copy->id);
            add_update(&commands, GYM_ORIGINALS, copy->name, copy->name, NULL);
            add_update(&commands, GYM_COPIES, copy->name, copy->id, NULL);
        }
    }
    if (revisions.length == 0)
        return 0;
    dest_repo_exclude_refs(&export->dest, NULL, &revisions);
    add_git_line(&revisions, "^", export->dest.head);
    int r = quarantine_migrate(&export->quarantine, &revisions, &export->dest);
    if (r < 0)
        return r;

    /* The quarantine believes what a pack of the session's says, even of the project's commits. */
    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state == REF_UPDATE_DUE && drops_commits(&export->dest.git, update))
            return fail(-EUCLEAN,
                        "session %s has git objects that are not what their names say, so no "
                        "branch is moved; take its files with `gym merge`",
                        session->name);
    }
    AUTO_FREE char *ours = signature(session);
    AUTO_FREE char *message = xasprintf("%s%s", is_autocommit(export) ? BY_SYNC : BY_BRANCH, ours);
    return git_do(
        &export->dest.git,
        WORDS("update-ref", "--no-deref", "--create-reflog", "-m", message, "--stdin", "-z"),
        &commands, NULL);
}
