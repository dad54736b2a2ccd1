/* The end of a run: the summary, and whether the session is kept, discarded or removed. */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "overlay/history/checkpoint.h"
#include "review/changes/outside_writes.h"
#include "review/merge/merge_log.h"
#include "review/merge/review_lock.h"
#include "review/trash/trash.h"
#include "review/ui/status.h"
#include "run/lifecycle/steps.h"
#include "run/net/host_log.h"
#include "run/sandbox/join/join_group.h"
#include "session/event_log.h"
#include "session/remote_record.h"

#include <inttypes.h>
#include <string.h>

/* This run's events of one kind, in which `key` has this value. */
static json_t *select_events(const json_t *log, const char *kind, const char *key,
                             const char *value)
{
    json_t *selected = allocated(json_array());

    JSON_EACH (event, log) {
        if (event_is(event, "start"))
            json_array_clear(selected);
        else if (event_is(event, kind) && strcmp(json_string_at(event, key) ?: "", value) == 0)
            json_array_append(selected, event);
    }
    return selected;
}

static void print_hidden(const json_t *log, const char *reason, const char *what)
{
    AUTO_JSON json_t *events = select_events(log, "hidden", "reason", reason);
    AUTO_OWNED struct strvec paths = {0};

    events_paths(events, &paths);
    if (paths.count == 0)
        return;
    AUTO_FREE char *names = quote_names(&paths);
    AUTO_FREE char *example = quote_shell(paths.items[0]);
    fprintf(stderr, "%s %s. To let one in: --show %s\n", what, names, example);
}

/* Twice the limit, as its flag takes it. */
static char *doubled(enum limit limit, uint64_t max)
{
    const uint64_t mebibyte = 1 << 20;

    if (limit == LIMIT_FILES)
        return xasprintf("%" PRIu64, 2 * max);
    return xasprintf("%" PRIu64 "M", (2 * max + mebibyte - 1) / mebibyte);
}

static void print_limit(const struct session *session, const json_t *log, enum limit limit)
{
    AUTO_JSON json_t *events = select_events(log, "quota", "limit", limit_key(limit));
    AUTO_OWNED struct strvec paths = {0};

    events_paths(events, &paths);
    if (paths.count == 0)
        return;
    const json_t *last = json_array_get(events, json_array_size(events) - 1);
    uint64_t max = json_get_count(last, "max");
    AUTO_FREE char *names = quote_names(&paths);
    AUTO_FREE char *flag = session_flag(session);
    /* A limit that the user sets also bounds what was counted apart until then. */
    AUTO_FREE char *more = doubled(limit, max + json_get_count(last, "other_bytes"));
    fprintf(stderr, "The limit of %s refused a write to %s. To raise it:\n  gym limit %s %s %s\n",
            limit_describe(limit, max).text, names, flag, limit_flag(limit), more);
    if (limit == LIMIT_FILE_SIZE)
        fputs("That limit spares what your project's .gitignore ignores.\n", stderr);
}

/* Tells what the view has kept from the command since the session began to run, and the remedy. */
static void print_view_warnings(const struct session *session)
{
    AUTO_JSON json_t *log = event_log_read(session, NULL);

    print_hidden(log, "secret", "Hid as secrets:");
    print_hidden(log, "credentials", "Hid the credentials in");
    print_hidden(log, "ignored", "Hid as ignored:");
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        print_limit(session, log, limit);
}

/* The agent's interface has just printed a command that would not find the conversation. */
static void print_how_to_resume(const struct run *run)
{
    AUTO_FREE char *flag = session_flag(run->session);
    const char *name = starts_with(flag, "-n ") ? flag + strlen("-n ") : flag;
    AUTO_FREE char *dir = quote_shell(run->options.dir);
    AUTO_FREE char *place = run->options.has_dir ? xasprintf(" -C %s", dir) : xstrdup("");
    bool is_tui = run->request.interface == AGENT_TUI;

    fputs("\nTo continue the conversation", stderr);
    if (is_tui)
        fprintf(stderr, " (%s's own command would run outside the sandbox)", run->agent->name);
    fprintf(stderr, ":\n  gym resume %s%s\n", name, place);
    if (!is_tui)
        fprintf(stderr, "  gym run %s%s -c PROMPT\n", flag, place);
}

/* The summary of a quota hit names the session in a command, so the session must stay. */
static bool has_hit_quota(const struct run *run)
{
    AUTO_JSON json_t *hits = event_log_read(run->session, "quota");

    return !json_equal(hits,
                       json_object_get(run->join_group.shared_config, SHARED_EARLIER_QUOTA_HITS));
}

/* So does the summary of a refusal. */
static bool has_told_of_refusal(const struct run *run)
{
    AUTO_JSON json_t *refusals = event_log_read(run->session, "host_refused");

    return !run->options.quiet && json_array_size(refusals) > 0;
}

/* --discard never drops another command's work, nor earlier runs' for a mistyped command. */
static bool may_discard(const struct run *run, const struct run_result *result)
{
    const struct session *session = run->session;

    if (run->join_group.was_shared || session->lock_fd < 0)
        return false;
    if (session_has_remote_work(session)) {
        log_warning("session %s is kept in spite of --discard, because its remote sandbox is",
                    session->name);
        return false;
    }
    if (session->is_new ||
        (result->status != STATUS_NOT_FOUND && result->status != STATUS_NOT_EXECUTABLE))
        return true;
    log_warning("the command could not be run, so session %s is kept in spite of --discard",
                session->name);
    return false;
}

/* The session may hold the only copy of what a merge has replaced. */
static bool may_have_merge(const struct session *session)
{
    unsigned mark = io_error_seq();

    return merge_log_has_entry(session, NULL) || io_error_since(mark) < 0;
}

/* The last checkpoint is the session as it is, but any before it has files that are gone now. */
static bool has_earlier_files(const struct session *session)
{
    AUTO_HISTORY_LOG struct history_log log = {0};

    return history_log_read(session->dir_fd, &log) < 0 || log.checkpoints.count > 1;
}

/* The dot directories of HOME hold mostly caches, which are no reason for sessions to pile up. */
static void remove_empty_session(struct session *session, bool quiet)
{
    AUTO_FREE char *flag = session_flag(session);
    bool has_dot_dirs = kept_files_exist(session);
    bool has_history = has_earlier_files(session);
    int r = has_history ? trash_session(session) : has_dot_dirs ? trash_home(session) : 0;

    if (r < 0 || session_remove(session) < 0 || quiet)
        return;
    if (has_history || has_dot_dirs)
        fprintf(stderr, "No changes. For %d days, `gym restore %s` brings its %s back.\n",
                TRASH_DAYS, flag, has_history ? "history" : "HOME");
    else
        fputs("No changes.\n", stderr);
}

/* Returns whether it has listed unmerged work. */
static bool keep_or_remove(const struct run *run, const struct run_result *result)
{
    struct session *session = run->session;
    bool has_view = backend_of(&run->settings)->caps.has_view;
    bool is_silent = run->options.quiet || !has_view;
    bool has_conversation = session_has_conversation(session);
    bool is_in_use =
        session->lock_fd < 0 || json_object_get(run->join_group.shared_config, SHARED_MOUNTED_VIEW);
    bool is_named = run->options.session.name || run->options.session.dir;
    bool is_wanted = session->persist || is_named || is_in_use || has_conversation ||
                     result->timed_out || result->view_failed || has_hit_quota(run) ||
                     has_told_of_refusal(run) || may_have_merge(session);
    AUTO_REVIEW struct review review = {0};

    if (is_wanted && is_silent)
        return false;
    if (!is_wanted && review_quick(session, &review) == 0 && review_is_empty(&review)) {
        remove_empty_session(session, is_silent);
        return false;
    }
    if (is_silent)
        return false;
    bool has_work = summary_print(stderr, session);
    if (has_conversation)
        print_how_to_resume(run);
    return has_work;
}

static void discard(const struct run *run)
{
    struct session *session = run->session;
    bool quiet = run->options.quiet;
    AUTO_REVIEW struct review review = {0};
    AUTO_FREE char *flag = session_flag(session);

    if (session->is_new && !session_has_conversation(session) && !may_have_merge(session) &&
        review_quick(session, &review) == 0 && review_is_empty(&review))
        remove_empty_session(session, quiet);
    else if (trash_session(session) == 0 && session_remove(session) == 0 && !quiet)
        fprintf(stderr,
                "The changes were discarded. For %d days, `gym restore %s` brings them back.\n",
                TRASH_DAYS, flag);
}

/* Returns whether this command was the last. */
static bool leave(struct run *run, const struct run_result *result)
{
    bool others_remain = join_group_leave(&run->join_group);

    if (result->started && run->join_group.was_shared && run->options.discard)
        log_warning("another command has joined session %s, so it is kept in spite of --discard",
                    run->session->name);
    if (result->started && others_remain && !run->options.quiet)
        fprintf(stderr, "Session %s goes on: another command is still running in it.\n",
                run->session->name);
    return !others_remain;
}

bool close_session(struct run *run, const struct run_result *result)
{
    struct session *session = run->session;

    if (!session || !leave(run, result))
        return false;
    if (!result->started && !run->join_group.was_shared) {
        if (session->is_new)
            session_remove(session);
        return false;
    }
    if (!run->options.quiet) {
        print_view_warnings(session);
        host_log_print_refusals(
            stderr, session,
            json_object_get(run->join_group.shared_config, SHARED_EARLIER_REFUSALS),
            !run->options.discard);
    }
    /* A merge of this session may still be under way. */
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    if (review_lock_take_session(session, &lock) < 0)
        return false;
    if (!run->options.discard || !may_discard(run, result))
        return keep_or_remove(run, result);
    discard(run);
    return false;
}
