#include "run/lifecycle/select_session.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "run/agent/opencode/conversation.h"
#include "run/backend/backend.h"

#include <string.h>
#include <sys/random.h>

enum {
    LONGEST_STEM = 20
};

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

/* In the mode none, conversations are in opencode's own folder, and no session holds them. */
static bool keeps_conversations(const struct run *run)
{
    return backend_of(&run->settings)->caps.has_view;
}

static int check_resumable(const struct run *run, const char *dir)
{
    AUTO_SESSION struct session *session = NULL;

    if (access(dir, F_OK) < 0)
        return fail(-ENOENT, "there is no session %s; `gym list --all` shows the sessions",
                    path_basename(dir));
    int r = session_open(dir, &session);
    if (r < 0 || strcmp(session->project, run->project) == 0)
        return r;
    AUTO_FREE char *project = quote_shell(session->project);
    AUTO_FREE char *top = work_tree_around(session->project);
    return fail(-EINVAL, "session %s belongs to another project; add -C %s%s", session->name,
                project, top && strcmp(top, session->project) != 0 ? " --only-dir" : "");
}

static int locate_named(const struct run *run, char **dir)
{
    int r = session_locate(&run->options.session, dir);

    return r == 0 && run->options.kind == RUN_RESUME ? check_resumable(run, *dir) : r;
}

int select_session(const struct run *run, const char *purpose, char **dir)
{
    const struct run_options *options = &run->options;
    bool continues = run->request.continues || options->kind == RUN_RESUME;

    if (options->session.name || options->session.dir)
        return locate_named(run, dir);
    if (!continues || !keeps_conversations(run))
        return locate_fresh(*purpose ? purpose : path_basename(run->project), dir);
    if (options->discard)
        return fail(-EINVAL, "--discard would drop the earlier work of the continued session too; "
                             "if you mean that, name the session with -n");
    return conversation_find(run->project, run->request.conversation_id, dir);
}

/* A session with no conversation can be resumed too: opencode then starts one, on its files. */
int select_conversation(struct run *run, const struct session *session)
{
    const char *id = run->request.conversation_id;

    if (!run->request.continues && run->options.kind != RUN_RESUME)
        return 0;
    bool is_there = !keeps_conversations(run) || conversation_is_in(session, id);
    if (run->request.continues && !is_there)
        return fail(-ENOENT, "session %s holds no conversation%s%s to continue; leave out %s",
                    session->name, id ? " " : "", id ? id : "", id ? "-s" : "-c");
    run->request.resumes = !run->request.continues && is_there;
    return 0;
}
