/* The summary that ends a run, and that `gym status` prints in full. */
#include "review/ui/status.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "lib/units.h"
#include "overlay/pin/pin.h"
#include "overlay/usage.h"
#include "review/changes/outside_writes.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/ui/status_list.h"
#include "session/remote_record.h"

enum {
    MAX_KEPT_LINES = 10
};

static const char *const HEADINGS[GROUP_COUNT] = {
    [GROUP_SENSITIVE] =
        "Sensitive (tools run these unasked; merged with --sensitive or by exact path)",
    [GROUP_SOURCE] = "Source",
    [GROUP_IGNORED] = "Ignored by git (merged with --ignored or by path)",
};

static void print_title(FILE *out, const struct review *review)
{
    AUTO_FREE char *name = quote_name(review->session->name);
    size_t count = review_count(review);
    size_t conflicts = 0;

    VEC_EACH (const struct change *, change, &review->changes)
        conflicts += change_is_listed(change) && change_listed_conflict(change);
    if (count == 0)
        fprintf(out, "Session %s has no changes%s", name,
                kept_files_have_work(review->session) ? " to the project" : "");
    else
        fprintf(out, "Session %s has %zu change%s", name, count, plural(count));
    if (conflicts > 0)
        fprintf(out, ", %zu in conflict", conflicts);
    fputs(".\n", out);
}

static void print_next(FILE *out, const struct review *review, bool shorten)
{
    AUTO_FREE char *flag = session_flag(review->session);

    bool has_commits = false;

    VEC_EACH (const struct pending_ref *, ref, &review->pending_refs)
        has_commits |= !ref->is_contents;
    fputs("\nNext:\n", out);
    if (shorten)
        fprintf(out, "  gym status %s     list everything\n", flag);
    if (session_has_remote_work(review->session) && !session_is_running(review->session))
        fprintf(out, "  gym resume %s     fetch what its remote sandbox still holds\n", flag);
    if (review->changes.count > 0) {
        fprintf(out, "  gym diff %s       read the changes\n", flag);
        fprintf(out, "  gym merge %s      bring them into the project\n", flag);
    }
    if (has_commits)
        fprintf(out, "  gym branch %s     bring its commits to a branch\n", flag);
    fprintf(out, "  gym discard %s    drop the session's work\n", flag);
}

void summary_print_kept(FILE *out, const struct session *session, bool shorten)
{
    AUTO_KEPT_FILES struct kept_file_vec files = {0};

    kept_files_list(session, &files);
    if (files.count > 0)
        fputs("\nWritten outside the project (kept in the session, and never merged):\n", out);
    VEC_EACH (const struct kept_file *, file, &files) {
        if (shorten && file_at == MAX_KEPT_LINES) {
            fprintf(out, "  and %zu more\n", files.count - file_at);
            return;
        }
        AUTO_FREE char *path = xasprintf("%s%s", file->path, file->is_dir ? "/" : "");
        AUTO_FREE char *name = quote_name(path);
        AUTO_FREE char *stored = quote_shell(file->stored);
        fprintf(out, "  %s\n    lies at %s\n", name, stored);
    }
}

/* "main (3f78685)", for the caller to free. */
static char *describe_head(const struct head *head)
{
    const char *branch = head->branch ?: "";
    AUTO_FREE char *name = quote_name(branch + (starts_with(branch, HEADS) ? strlen(HEADS) : 0));

    return xasprintf("%s (%.9s)", head->branch ? name : "no branch", head->id ?: "no commit");
}

void summary_print_head_change(FILE *out, const struct session *session)
{
    const struct head *first = &session->first_head;
    AUTO_HEAD struct head now = {0};

    head_of_project(session->project, &now);
    if (!head_has_changed(first, &now))
        return;
    AUTO_FREE char *before = describe_head(first);
    AUTO_FREE char *after = describe_head(&now);
    fprintf(out, "The project's branch has changed since the session began: from %s to %s.\n",
            before, after);
    if (pin_exists(session))
        fputs("The session is pinned, so it has not followed.\n", out);
}

static void print_groups(FILE *out, const struct review *review, bool shorten)
{
    for (enum change_group group = 0; group < GROUP_COUNT; group++) {
        AUTO_VEC struct change_vec changes = {0};
        status_list_of_group(review, group, &changes);
        if (changes.count > 0)
            fprintf(out, "\n%s:\n", HEADINGS[group]);
        status_list_print(out, &changes, shorten);
    }
}

void summary_print_range(FILE *out, const struct review *review, const char *from, const char *to)
{
    AUTO_FREE char *name = quote_name(review->session->name);
    AUTO_FREE char *start = quote_name(from);
    AUTO_FREE char *end = quote_name(to ?: "now");
    size_t count = review_count(review);

    fprintf(out, "Session %s has %zu change%s from checkpoint %s to %s.\n", name, count,
            plural(count), start, end);
    print_groups(out, review, false);
}

static void print_body(FILE *out, const struct review *review, bool shorten)
{
    if (review_has_work(review))
        summary_print_head_change(out, review->session);
    print_groups(out, review, shorten);
    if (review->pending_refs.count > 0)
        fputc('\n', out);
    status_list_print_pending(out, review, shorten);
    summary_print_kept(out, review->session, shorten);
    if (!review_is_clean(review))
        print_next(out, review, shorten);
}

static void print_only_ignored(FILE *out, const struct review *review)
{
    AUTO_FREE char *name = quote_name(review->session->name);
    AUTO_FREE char *flag = session_flag(review->session);
    size_t count = review_count(review);

    fprintf(out, "Session %s has only %zu ignored file%s, for `gym merge %s --ignored`.\n", name,
            count, plural(count), flag);
}

bool summary_print(FILE *out, struct session *session)
{
    AUTO_REVIEW struct review review = {0};

    if (review_full(session, &review) < 0)
        return false;
    bool has_work = review_has_work(&review);
    if (!has_work && review.changes.count > 0) {
        print_only_ignored(out, &review);
        return false;
    }
    print_title(out, &review);
    print_body(out, &review, true);
    return has_work;
}

void summary_print_full(FILE *out, const struct review *review)
{
    const struct session *session = review->session;
    AUTO_FREE char *project = quote_name(session->project);
    uint64_t max = session->limits.max[LIMIT_DISK];
    uint64_t bytes = review->changeset->usage.bytes;
    uint64_t ignored = session->limits.has_allowance
                           ? usage_bytes_of(review->changeset->overlay, USAGE_IGNORED)
                           : 0;

    print_title(out, review);
    fprintf(out, "It is %s on %s and uses %s", session_is_running(session) ? "running" : "stopped",
            project, size_format(bytes - ignored).text);
    if (max > 0)
        fprintf(out, " of %s", size_format(max).text);
    if (ignored > 0)
        fprintf(out, ", and %s of %s for ignored files and .git", size_format(ignored).text,
                size_format(limits_allowance(session->dir_fd, bytes)).text);
    fputs(".\n", out);
    print_body(out, review, false);
}
