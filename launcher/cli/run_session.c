#include "cli/run_session.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/path.h"
#include "base/quote.h"
#include "cli/refusals.h"
#include "layer/events.h"
#include "opencode/conversation.h"
#include "review/summary.h"

#include <string.h>
#include <sys/random.h>

enum {
    LONGEST_STEM = 20
};

static char *command_line(const struct vec *command)
{
    AUTO_BUF struct buf line = {0};

    VEC_EACH (const char *, word, command) {
        AUTO_FREE char *quoted = quote_shell(word);
        buf_add_string(&line, word_at > 0 ? " " : "");
        buf_add_string(&line, quoted);
    }
    return buf_take(&line);
}

/* The first words, as many as are quick to read and to type. */
static char *name_stem(const char *purpose)
{
    char *stem = session_name_from(purpose);

    if (strlen(stem) > LONGEST_STEM) {
        char *gap = memrchr(stem, '-', LONGEST_STEM + 1);
        *(gap ? gap : stem + LONGEST_STEM) = '\0';
    }
    return stem;
}

/* Random rather than counted, so that a command from an old summary never meets a new session. */
static int locate_fresh(const char *purpose, char **dir)
{
    AUTO_FREE char *stem = name_stem(purpose);

    for (;;) {
        uint32_t number;
        if (getrandom(&number, sizeof number, 0) < 0)
            return fail_errno(negative_errno(), "cannot make up a name; give one with -n");
        AUTO_FREE char *name = xasprintf("%s-%05x", stem, number & 0xfffff);
        int r = session_locate(&(struct session_choice){.name = name}, dir);
        if (r < 0 || access(*dir, F_OK) < 0)
            return r;
        free(TAKE_PTR(*dir));
    }
}

static int locate(const char *project, const struct run_options *options,
                  const struct opencode_request *request, const char *purpose, char **dir)
{
    if (options->session.name || options->session.dir)
        return session_locate(&options->session, dir);
    if (!request->continues)
        return locate_fresh(purpose, dir);
    if (options->discard)
        return fail(-EINVAL, "--discard would drop the earlier work of the continued session too; "
                             "if you mean that, name the session with -n");
    return conversation_find(project, request->conversation_id, dir);
}

static int check_conversation(const struct session *session, const char *id)
{
    if (conversation_is_in(session, id))
        return 0;
    return fail(-ENOENT, "session %s holds no conversation%s%s to continue; leave out %s",
                session->name, id ? " " : "", id ? id : "", id ? "-s" : "-c");
}

int run_session_begin(struct run_session *run, const char *project, const struct settings *settings,
                      const struct run_options *options, const struct opencode_request *request)
{
    AUTO_FREE char *purpose =
        request->prompt ? xstrdup(request->prompt) : command_line(&options->command);
    AUTO_FREE char *dir = NULL;
    int r = locate(project, options, request, purpose, &dir);

    if (r < 0)
        return r;
    AUTO_FREE char *upper = path_join(dir, "upper");
    run->is_new = access(upper, F_OK) < 0;
    r = session_start(dir, project, settings, &run->session);
    if (r < 0)
        return r;
    run->earlier_refusals = events_read(run->session, "quota");
    if (run->is_new && *purpose) {
        run->session->prompt = TAKE_PTR(purpose);
        r = session_save(run->session);
    }
    if (r < 0)
        return fail_errno(r, "cannot write the session in %s", dir);
    return request->continues ? check_conversation(run->session, request->conversation_id) : 0;
}

static void remove_and_say(struct session *session, bool quiet, const char *news)
{
    if (session_remove(session) == 0 && !quiet)
        fprintf(stderr, "%s\n", news);
}

static void print_summary(struct session *session, const struct run_options *options,
                          bool has_conversation)
{
    AUTO_FREE char *flag = session_flag(session);

    summary_print(stderr, session);
    if (has_conversation)
        fprintf(stderr, "To continue the conversation: gym run %s%s -c PROMPT\n", flag,
                options->network ? " --network" : "");
}

void run_session_end(struct run_session *run, const struct run_options *options,
                     const struct outcome *outcome)
{
    struct session *session = run->session;

    if (!outcome->started) {
        if (session && run->is_new)
            session_remove(session);
        return;
    }
    if (!options->quiet)
        refusals_print(stderr, session, run->earlier_refusals);

    bool has_conversation = conversation_is_in(session, NULL);
    bool is_wanted =
        session->persist || has_conversation || outcome->timed_out || outcome->view_failed;
    if (options->discard)
        remove_and_say(session, options->quiet, "The changes were discarded.");
    else if (!is_wanted && session_is_spent(session) == 1)
        remove_and_say(session, options->quiet, "No changes.");
    else if (!options->quiet)
        print_summary(session, options, has_conversation);
}

void run_session_clear(struct run_session *run)
{
    session_release(&run->session);
    json_decref(TAKE_PTR(run->earlier_refusals));
}
