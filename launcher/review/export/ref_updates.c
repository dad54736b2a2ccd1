#include "review/export/ref_updates.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/str.h"

static const char BY_SYNC[] = "gym --sync: ";
static const char BY_BRANCH[] = "gym branch: ";

static char *signature(const struct session *session)
{
    return xasprintf("session %s of %lld.%09ld", session->name, (long long)session->created.tv_sec,
                     session->created.tv_nsec);
}

/* Autocommits drop nothing, so they may also go on from an earlier session of the same name. */
static bool is_signed(const struct repo_export *export, const char *message, bool builds_on)
{
    const struct session *session = export->review->session;
    AUTO_FREE char *ours =
        builds_on ? xasprintf("session %s of ", session->name) : signature(session);

    return (starts_with(message, BY_SYNC) || starts_with(message, BY_BRANCH)) &&
           strstr(message, ours);
}

/*
 * Oldest first, so that `places` are those where gym had put the branch until then. A commit of
 * which git cannot tell is kept.
 */
static void read_log(const struct repo_export *export, struct ref_update *update, bool builds_on)
{
    const struct dest_repo *dest = &export->dest;
    AUTO_BUF struct buf log = {0};
    AUTO_BUF struct buf places = {0};
    AUTO_REFS struct ref_vec entries = {0};

    git_test(&dest->git, (struct git_call){WORDS("log", "--walk-reflogs", "--no-show-signature",
                                                 "--format=%H %gs", update->ref, "--"),
                                           .output = &log});
    refs_parse(&log, &entries);
    for (size_t i = entries.count; i-- > 0;) {
        const struct ref *entry = entries.items[i];
        if (is_signed(export, entry->name, builds_on)) {
            free(update->last);
            update->last = xstrdup(entry->id);
            update->has_autocommits |= starts_with(entry->name, BY_SYNC);
            add_revision(&places, "^", entry->id);
        } else if (git_is_ancestor(&dest->git, entry->id, update->old) &&
                   git_is_beyond(&dest->git, entry->id, &places) != 0) {
            vec_push(&update->kept, xstrdup(entry->id));
        }
    }
    if (git_is_beyond(&dest->git, update->old, &places) != 0)
        vec_push(&update->kept, xstrdup(update->old));
}

char *ref_update_ref_name(const struct repo_export *export, const char *suffix)
{
    return xasprintf(GYM_HEADS "%s%s", export->review->session->name, suffix);
}

struct ref_update *ref_update_new(const struct repo_export *export, const char *suffix)
{
    struct ref_update *update = xzalloc(sizeof *update);

    update->ref = ref_update_ref_name(export, suffix);
    update->old = refs_find(&export->dest.refs, update->ref);
    if (update->old)
        read_log(export, update, !*suffix && is_autocommit(export));
    return update;
}

void ref_update_free(struct ref_update *update)
{
    free(update->ref);
    free(update->last);
    vec_free_items(&update->kept);
    free(update->new);
    free(update->contents);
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

static void add_field(struct buf *commands, const char *field)
{
    buf_add(commands, field, strlen(field) + 1);
}

/* The branches move together, so one that is locked or obstructed would hold up the others. */
static int rehearse(const struct repo_export *export, const struct ref_update *update)
{
    AUTO_BUF struct buf commands = {0};

    buf_add_string(&commands, "verify ");
    add_field(&commands, update->ref);
    add_field(&commands, update->old ?: "");
    return git_do(
        &export->dest.git,
        (struct git_call){WORDS("update-ref", "--no-deref", "--stdin", "-z"), .input = &commands});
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
    return rehearse(export, update);
}

static bool is_needless(const struct repo_export *export, const struct ref_update *update)
{
    return same_id(update->new, update->old) ||
           (same_id(update->new, update->last) &&
            git_is_ancestor(&export->quarantine.work_git, update->new, update->old));
}

void ref_updates_add(struct repo_export *export, struct ref_update *update, const char *new,
                     const char *contents)
{
    update->new = xstrdup(new);
    update->contents = xstrdup(contents);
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

static int update_refs(const struct repo_export *export, const struct buf *commands)
{
    AUTO_FREE char *ours = signature(export->review->session);
    AUTO_FREE char *message = xasprintf("%s%s", is_autocommit(export) ? BY_SYNC : BY_BRANCH, ours);

    return git_do(&export->dest.git,
                  (struct git_call){WORDS("update-ref", "--no-deref", "--create-reflog", "-m",
                                          message, "--stdin", "-z"),
                                    .input = commands});
}

/* The quarantine believes what a pack of the session's says, even of a commit of the project's. */
static int confirm(const struct repo_export *export)
{
    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state == REF_UPDATE_DUE && drops_commits(&export->dest.git, update))
            return fail(-EUCLEAN,
                        "session %s has git objects that are not what their names say, so no "
                        "branch is moved; take its files with `gym merge`",
                        export->review->session->name);
    }
    return 0;
}

static void add_ref(const char *start, const char *name, const char *id, struct buf *revisions,
                    struct buf *commands)
{
    AUTO_FREE char *command = xasprintf("update %s%s", start, name);

    add_revision(revisions, "", id);
    add_field(commands, command);
    add_field(commands, id);
    add_field(commands, "");
}

/* An original that a ref leads to no longer waits, so that takes a branch for its copy. */
static void add_copies(const struct repo_export *export, struct buf *revisions,
                       struct buf *commands)
{
    if (ref_updates_have_refusal(export))
        return;
    VEC_EACH (const struct ref *, copy, &export->new_copies) {
        add_ref(GYM_ORIGINALS, copy->name, copy->name, revisions, commands);
        add_ref(GYM_COPIES, copy->name, copy->id, revisions, commands);
    }
}

int ref_updates_apply(const struct repo_export *export, const struct buf *extras)
{
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf commands = {0};

    buf_add_string(&revisions, extras->data ?: "");
    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state != REF_UPDATE_DUE)
            continue;
        add_revision(&revisions, "", update->new);
        buf_add_string(&commands, "update ");
        add_field(&commands, update->ref);
        add_field(&commands, update->new);
        add_field(&commands, update->old ?: "");
    }
    add_copies(export, &revisions, &commands);
    if (revisions.length == 0)
        return 0;
    dest_repo_exclude_refs(&export->dest, NULL, &revisions);
    add_revision(&revisions, "^", export->dest.head);
    int r = quarantine_migrate(&export->quarantine, &revisions, &export->dest);
    if (r == 0)
        r = confirm(export);
    return r < 0 ? r : update_refs(export, &commands);
}

static char *describe(const struct repo_export *export, const struct ref_update *update)
{
    AUTO_FREE char *name = quote_name(update->ref + strlen(HEADS));
    AUTO_FREE char *place = quote_name(export->dest.repo_path);
    const char *state = update->old ? "Updated" : "Made";

    return xasprintf("%s %s%s%s (%.9s): %s.",
                     update->state == REF_UPDATE_NEEDLESS ? "Up to date:" : state, name,
                     *place ? " in " : "", place, update->new, update->contents);
}

void ref_updates_report(const struct repo_export *export)
{
    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state != REF_UPDATE_REFUSED)
            vec_push(&export->report->lines, describe(export, update));
    }
}
