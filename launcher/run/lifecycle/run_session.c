#include "run/lifecycle/run_session.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/changes/kept_files.h"
#include "review/merge/merge_log.h"
#include "review/merge/review_lock.h"
#include "review/trash/trash.h"
#include "review/trash/trash_entry.h"
#include "review/ui/summary.h"
#include "run/agent/opencode/conversation.h"
#include "run/gymsh/shell_service.h"
#include "run/lifecycle/exit_warnings.h"
#include "run/lifecycle/join.h"
#include "run/lifecycle/select_session.h"
#include "run/lifecycle/shared_config.h"
#include "run/net/host_log.h"
#include "session/event_log.h"

#include <string.h>

/* What the session is started to do; "" if that has yet to be typed. */
static char *purpose_of(const struct run *run)
{
    if (run->options.kind == RUN_SHELL)
        return xstrdup("shell");
    if (run->options.kind == RUN_ACP)
        return xstrdup("editor");
    if (run->request.interactive)
        return xstrdup(run->request.first_prompt ? run->request.first_prompt : "");
    return run->opencode ? xstrdup(run->request.prompt) : quote_command(&run->options.command);
}

/* The summary is of all that has happened since the first command began, whichever prints it. */
static void state_terms(const struct run_session *life, const struct run *run)
{
    json_t *shared_config = life->join_group.shared_config;

    shared_config_publish(run, shared_config);
    json_set_text(shared_config, "options", run->options.repeated.data ?: "");
    json_object_set_new(shared_config, "earlier_refusals",
                        event_log_read(life->session, "host_refused"));
    json_object_set_new(shared_config, "earlier_quota_hits",
                        event_log_read(life->session, "quota"));
}

static int start_or_join(struct run_session *life, struct run *run, const char *dir)
{
    struct join_group *join_group = &life->join_group;

    join_group_init(join_group);
    int r = run_join(run, dir, join_group, &life->session);
    if (r == 0 && !life->session)
        r = session_start(dir, run->project, &run->settings, &life->session);
    join_group->session = life->session;
    if (r < 0)
        return r;
    if (!join_group->has_joined)
        state_terms(life, run);
    else if (run->options.command.count > 0 &&
             rules_check_argv(&run->settings, &run->options.command) < 0)
        return -EKEYREJECTED;
    return 0;
}

int run_session_begin(struct run_session *life, struct run *run)
{
    AUTO_FREE char *purpose = purpose_of(run);
    AUTO_FREE char *dir = NULL;
    int r = select_session(run, purpose, &dir);

    if (r < 0)
        return r;
    r = start_or_join(life, run, dir);
    if (r < 0)
        return r;
    if (life->session->is_new && *purpose) {
        life->session->prompt = TAKE_PTR(purpose);
        r = session_save(life->session);
    }
    if (r < 0)
        return fail_errno(r, "cannot write the session in %s", dir);
    return select_conversation(run, life->session);
}

void run_session_log_start(const struct sandbox *sandbox)
{
    AUTO_JSON json_t *fields = allocated(json_object());
    AUTO_FREE char *command = quote_command(&sandbox->spec.argv);

    json_set_text(fields, "command", command);
    json_set_text(fields, "mode", sandbox->backend->name);
    event_log_add(sandbox->session, sandbox->join_group->has_joined ? "join" : "start", fields);
}

void run_session_log_exit(const struct session *session, int status)
{
    AUTO_JSON json_t *fields = allocated(json_object());

    json_set_count(fields, "status", (uint64_t)status);
    event_log_add(session, "exit", fields);
}

/* The first command's options made the sandbox what it is, whichever command ends last. */
static char *options_to_repeat(const struct run_session *life, const struct run *run)
{
    AUTO_FREE char *firsts =
        json_get_text(life->join_group.shared_config, "options") ?: xstrdup("");
    const char *own = run->options.repeated.data ?: "";

    return xasprintf("%s%s", firsts, run->opencode && strcmp(own, firsts) != 0 ? own : "");
}

/* The interface has just printed `opencode -s ID`, which would not find the conversation. */
static void print_way_back(const struct run_session *life, const struct run *run)
{
    AUTO_FREE char *flag = session_flag(life->session);
    const char *name = starts_with(flag, "-n ") ? flag + strlen("-n ") : flag;
    AUTO_FREE char *repeated = options_to_repeat(life, run);

    fprintf(stderr, "\nTo continue the conversation%s:\n  gym resume %s%s\n",
            run->request.interactive ? " (`opencode -s` would run outside the sandbox)" : "", name,
            repeated);
    if (!run->request.interactive)
        fprintf(stderr, "  gym run %s%s -c PROMPT\n", flag, repeated);
}

/* The summary then names this session in the command that raises the limit. */
static bool has_hit_quota(const struct run_session *life)
{
    AUTO_JSON json_t *hits = event_log_read(life->session, "quota");

    return !json_equal(hits, json_object_get(life->join_group.shared_config, "earlier_quota_hits"));
}

/* Not the work of another command; nor, for a mistyped command, that of earlier runs. */
static bool may_discard(const struct run_session *life, const struct run_result *result)
{
    const struct session *session = life->session;

    if (life->join_group.was_shared || session->lock_fd < 0)
        return false;
    if (session->is_new ||
        (result->status != STATUS_NOT_FOUND && result->status != STATUS_NOT_EXECUTABLE))
        return true;
    log_warning("the command could not be run, so session %s is kept in spite of --discard",
                session->name);
    return false;
}

/* Its folder may hold the only copy of what that replaced. */
static bool may_have_merge(const struct session *session)
{
    unsigned mark = io_error_seq();

    return merge_log_has_entry(session, NULL) || io_error_since(mark) < 0;
}

/* The dot-folders of HOME hold mostly caches, which are no reason for sessions to pile up. */
static void remove_empty(struct session *session, bool quiet)
{
    AUTO_FREE char *flag = session_flag(session);
    bool has_dot_folders = kept_files_exist(session);

    if ((has_dot_folders && trash_home(session) < 0) || session_remove(session) < 0 || quiet)
        return;
    if (has_dot_folders)
        fprintf(stderr, "No changes. For %d days, `gym restore %s` brings its HOME back.\n",
                TRASH_DAYS, flag);
    else
        fputs("No changes.\n", stderr);
}

/* Returns whether it has listed unmerged work. */
static bool sum_up(const struct run_session *life, const struct run *run,
                   const struct run_result *result)
{
    struct session *session = life->session;
    bool has_view = backend_of(&run->settings)->caps.has_view;
    bool is_silent = run->options.quiet || !has_view;
    bool has_conversation = conversation_is_in(session, NULL);
    bool is_anothers = session->lock_fd < 0 ||
                       json_object_get(life->join_group.shared_config, SHARED_MOUNTED_VIEW);
    bool is_named = run->options.session.name || run->options.session.dir;
    bool is_wanted = session->persist || is_named || is_anothers || has_conversation ||
                     result->timed_out || result->view_failed || has_hit_quota(life) ||
                     may_have_merge(session);
    AUTO_REVIEW struct review review = {0};

    if (is_wanted && is_silent)
        return false;
    bool is_known = review_quick(session, &review) == 0;
    if (!is_wanted && is_known && review_is_empty(&review)) {
        remove_empty(session, is_silent);
        return false;
    }
    if (is_silent)
        return false;
    summary_print(stderr, session);
    if (has_conversation)
        print_way_back(life, run);
    return is_known && !review_is_clean(&review);
}

static bool is_new_and_empty(struct session *session)
{
    AUTO_REVIEW struct review review = {0};

    return session->is_new && !conversation_is_in(session, NULL) && !may_have_merge(session) &&
           review_quick(session, &review) == 0 && review_is_empty(&review);
}

static void discard(struct session *session, bool quiet)
{
    AUTO_FREE char *flag = session_flag(session);

    if (is_new_and_empty(session))
        remove_empty(session, quiet);
    else if (trash_session(session) == 0 && session_remove(session) == 0 && !quiet)
        fprintf(stderr,
                "The changes were discarded. For %d days, `gym restore %s` brings them back.\n",
                TRASH_DAYS, flag);
}

/* Returns whether this command was the last. */
static bool leave(struct run_session *life, const struct run *run, const struct run_result *result)
{
    bool others_remain = join_group_leave(&life->join_group);

    if (result->started && life->join_group.was_shared && run->options.discard)
        log_warning("another command has joined session %s, so it is kept in spite of --discard",
                    life->session->name);
    if (result->started && others_remain && !run->options.quiet)
        fprintf(stderr, "Session %s goes on: another command is still running in it.\n",
                life->session->name);
    return !others_remain;
}

char *run_session_end(struct run_session *life, const struct run *run,
                      const struct run_result *result)
{
    struct session *session = life->session;

    if (!session || !leave(life, run, result))
        return NULL;
    if (!result->started && !life->join_group.was_shared) {
        if (session->is_new)
            session_remove(session);
        return NULL;
    }
    if (!run->options.quiet) {
        exit_warnings_print(stderr, session);
        host_log_print_refusals(
            stderr, session, json_object_get(life->join_group.shared_config, "earlier_refusals"));
    }
    /* A merge of this session may still be under way. */
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    if (review_lock_take_session(session, &lock) < 0)
        return NULL;
    if (!run->options.discard || !may_discard(life, result))
        return sum_up(life, run, result) ? xstrdup(session->dir) : NULL;
    discard(session, run->options.quiet);
    return NULL;
}

void run_session_clear(struct run_session *life)
{
    session_release(&life->session);
    join_group_clear(&life->join_group);
}
