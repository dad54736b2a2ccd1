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

/* Snapshots drop nothing, so they may also go on from an earlier session of the same name. */
static bool is_signed(const struct branch_job *job, const char *message, bool builds_on)
{
    const struct session *session = job->review->session;
    AUTO_FREE char *ours =
        builds_on ? xasprintf("session %s of ", session->name) : signature(session);

    return (starts_with(message, BY_SYNC) || starts_with(message, BY_BRANCH)) &&
           strstr(message, ours);
}

/*
 * Oldest first, so that `places` are those where gym had put the branch until then. A commit of
 * which git cannot tell is kept.
 */
static void read_log(const struct branch_job *job, struct move *move, bool builds_on)
{
    const struct target *target = &job->target;
    AUTO_BUF struct buf log = {0};
    AUTO_BUF struct buf places = {0};
    AUTO_REFS struct vec entries = {0};

    git_affirms(&target->git,
                (struct git_call){WORDS("log", "--walk-reflogs", "--no-show-signature",
                                        "--format=%H %gs", move->ref, "--"),
                                  .output = &log});
    refs_parse(&log, &entries);
    for (size_t i = entries.count; i-- > 0;) {
        const struct ref *entry = entries.items[i];
        if (is_signed(job, entry->name, builds_on)) {
            free(move->last);
            move->last = xstrdup(entry->id);
            move->has_snapshots |= starts_with(entry->name, BY_SYNC);
            add_revision(&places, "^", entry->id);
        } else if (git_is_ancestor(&target->git, entry->id, move->old) &&
                   git_is_beyond(&target->git, entry->id, &places) != 0) {
            vec_push(&move->kept, xstrdup(entry->id));
        }
    }
    if (git_is_beyond(&target->git, move->old, &places) != 0)
        vec_push(&move->kept, xstrdup(move->old));
}

char *move_ref_name(const struct branch_job *job, const char *suffix)
{
    return xasprintf(GYM_HEADS "%s%s", job->review->session->name, suffix);
}

struct move *move_new(const struct branch_job *job, const char *suffix)
{
    struct move *move = xzalloc(sizeof *move);

    move->ref = move_ref_name(job, suffix);
    move->old = refs_find(&job->target.refs, move->ref);
    if (move->old)
        read_log(job, move, !*suffix && is_snapshot(job));
    return move;
}

void move_free(struct move *move)
{
    free(move->ref);
    free(move->last);
    vec_free_items(&move->kept);
    free(move->new);
    free(move->contents);
    free(move);
}

static bool drops_commits(const struct git *git, const struct move *move)
{
    VEC_EACH (const char *, id, &move->kept) {
        if (!git_is_ancestor(git, id, move->new))
            return true;
    }
    return false;
}

static void add_field(struct buf *commands, const char *field)
{
    buf_add(commands, field, strlen(field) + 1);
}

/* The branches move together, so one that is locked or obstructed would hold up the others. */
static int rehearse(const struct branch_job *job, const struct move *move)
{
    AUTO_BUF struct buf commands = {0};

    buf_add_string(&commands, "verify ");
    add_field(&commands, move->ref);
    add_field(&commands, move->old ?: "");
    return git_do(
        &job->target.git,
        (struct git_call){WORDS("update-ref", "--no-deref", "--stdin", "-z"), .input = &commands});
}

int move_check(const struct branch_job *job, const struct move *move)
{
    const char *top = job->target.git.dir;
    AUTO_FREE char *name = quote_shell(move->ref + strlen(HEADS));
    AUTO_FREE char *checkout = target_find_checkout(&job->target, move->ref);

    if (checkout)
        return fail(-EBUSY,
                    "%s is checked out in %s, so it is not moved; switch to another branch there, "
                    "or run `git switch --detach`",
                    name, checkout);
    if (refs_find(&job->target.refs, HEADS "gym"))
        return fail(-EEXIST,
                    "%s has a branch named gym, so git cannot make %s; rename it with `git branch "
                    "-m gym NEW-NAME`",
                    top, name);
    if (drops_commits(&job->workshop.bench, move))
        return fail(-EEXIST,
                    "%s in %s has commits that are not this session's, so it is not moved; keep "
                    "them under another name with `git branch -m %s NEW-NAME`",
                    name, top, name);
    return rehearse(job, move);
}

static bool is_needless(const struct branch_job *job, const struct move *move)
{
    return same_id(move->new, move->old) ||
           (same_id(move->new, move->last) &&
            git_is_ancestor(&job->workshop.bench, move->new, move->old));
}

void moves_add(struct branch_job *job, struct move *move, const char *new, const char *contents)
{
    move->new = xstrdup(new);
    move->contents = xstrdup(contents);
    if (is_needless(job, move))
        move->state = MOVE_NEEDLESS;
    else if (move_check(job, move) < 0)
        move->state = MOVE_REFUSED;
    vec_push(&job->moves, move);
}

bool moves_have_refusal(const struct branch_job *job)
{
    VEC_EACH (const struct move *, move, &job->moves) {
        if (move->state == MOVE_REFUSED)
            return true;
    }
    return false;
}

static int update_refs(const struct branch_job *job, const struct buf *commands)
{
    AUTO_FREE char *ours = signature(job->review->session);
    AUTO_FREE char *message = xasprintf("%s%s", is_snapshot(job) ? BY_SYNC : BY_BRANCH, ours);

    return git_do(&job->target.git,
                  (struct git_call){WORDS("update-ref", "--no-deref", "--create-reflog", "-m",
                                          message, "--stdin", "-z"),
                                    .input = commands});
}

/* The workshop believes what a pack of the session's says, even of a commit of the project's. */
static int confirm(const struct branch_job *job)
{
    VEC_EACH (const struct move *, move, &job->moves) {
        if (move->state == MOVE_DUE && drops_commits(&job->target.git, move))
            return fail(-EUCLEAN,
                        "session %s has git objects that are not what their names say, so no "
                        "branch is moved; take its files with `gym merge`",
                        job->review->session->name);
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
static void add_copies(const struct branch_job *job, struct buf *revisions, struct buf *commands)
{
    if (moves_have_refusal(job))
        return;
    VEC_EACH (const struct ref *, copy, &job->new_copies) {
        add_ref(GYM_ORIGINALS, copy->name, copy->name, revisions, commands);
        add_ref(GYM_COPIES, copy->name, copy->id, revisions, commands);
    }
}

int moves_apply(const struct branch_job *job, const struct buf *extras)
{
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf commands = {0};

    buf_add_string(&revisions, extras->data ?: "");
    VEC_EACH (const struct move *, move, &job->moves) {
        if (move->state != MOVE_DUE)
            continue;
        add_revision(&revisions, "", move->new);
        buf_add_string(&commands, "update ");
        add_field(&commands, move->ref);
        add_field(&commands, move->new);
        add_field(&commands, move->old ?: "");
    }
    add_copies(job, &revisions, &commands);
    if (revisions.length == 0)
        return 0;
    target_exclude_refs(&job->target, NULL, &revisions);
    add_revision(&revisions, "^", job->target.head);
    int r = workshop_deliver(&job->workshop, &revisions, &job->target);
    if (r == 0)
        r = confirm(job);
    return r < 0 ? r : update_refs(job, &commands);
}

static char *describe(const struct branch_job *job, const struct move *move)
{
    AUTO_FREE char *name = quote_name(move->ref + strlen(HEADS));
    AUTO_FREE char *place = quote_name(job->target.place);
    const char *state = move->old ? "Updated" : "Made";

    return xasprintf("%s %s%s%s (%.9s): %s.", move->state == MOVE_NEEDLESS ? "Up to date:" : state,
                     name, *place ? " in " : "", place, move->new, move->contents);
}

void moves_report(const struct branch_job *job)
{
    VEC_EACH (const struct move *, move, &job->moves) {
        if (move->state != MOVE_REFUSED)
            vec_push(&job->report->lines, describe(job, move));
    }
}
