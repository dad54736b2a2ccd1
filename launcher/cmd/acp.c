/* gym acp: finds out what it is asked for, and leaves the rest to the relay. */
#include "run/acp/acp.h"
#include "cmd/commands.h"
#include "cmd/run_options.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/review.h"
#include "review/changes/vcs/unsaved_work.h"
#include "run/lifecycle/lifecycle.h"

#include <string.h>

/* An editor that starts its agents at home or in / says only later which project it means. */
static int choose_start(const struct run_options *options, struct acp_setup *setup)
{
    AUTO_FREE char *here = realpath(".", NULL);
    AUTO_FREE char *home = user_home();
    AUTO_FREE char *project = NULL;

    if (!options->has_dir && (!here || path_is_within(home ?: "/", here)))
        return 0;
    setup->dir = options->dir;
    return project_find(options->dir, options->only_dir, &project);
}

/* --discard and --publish are for this start's own session: not for old work, or a port twice. */
static int run_agent(const char *dir, const char *session_dir, void *context)
{
    struct run *run = context;

    run->options.dir = dir;
    if (session_dir) {
        run->options.session.dir = session_dir;
        run->options.discard = false;
        vec_clear(&run->options.published);
    }
    return run_start(run, NULL);
}

/* A directory's times are left out: they also move for an agent's housekeeping. */
static uint64_t hash_change(uint64_t hash, const struct change *change)
{
    const struct stat *now = &change->touched->now;
    const uint64_t parts[] = {hash_string(change->path), change->mode, (uint64_t)now->st_size,
                              (uint64_t)now->st_ctim.tv_sec, (uint64_t)now->st_ctim.tv_nsec};

    for (size_t i = 0; i < (S_ISDIR(change->mode) ? 2 : LENGTH(parts)); i++)
        hash = hash_number(hash + parts[i]);
    return hash;
}

/* The line that the editor's chat shows after a turn which has changed files. */
static char *summarize(const char *session_dir, uint64_t *hash)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review review = {0};

    *hash = 0;
    if (session_open(session_dir, &session) < 0 || review_quick(session, &review) < 0)
        return NULL;
    VEC_EACH (const struct change *, change, &review.changes)
        *hash = hash_change(*hash, change);
    VEC_EACH (const struct pending_ref *, ref, &review.pending_refs)
        *hash = hash_number(*hash + hash_string(ref->id));
    if (*hash == 0)
        return NULL;

    size_t count = review_count(&review);
    AUTO_FREE char *flag = session_flag(session);
    const char *fence = strchr(flag, '`') ? "```" : "`";
    if (count == 0)
        return xasprintf("gym: commits wait in the sandbox. Review: %sgym status %s%s", fence, flag,
                         fence);
    return xasprintf("gym: %zu %s in the sandbox. Review: %sgym diff %s%s", count,
                     count == 1 ? "change waits" : "changes wait", fence, flag, fence);
}

static int serve(const struct command *command, char **words)
{
    AUTO_RUN struct run run = {.options.kind = RUN_ACP};
    struct log_capture capture;
    struct acp_setup setup = {.run = run_agent, .context = &run, .summarize = summarize};

    desktop_env_complete();
    /* Few editors show standard error, so the messages also go into the protocol. */
    log_capture_begin(&capture);
    int r = run_options_parse(words, &run.options) ?: choose_start(&run.options, &setup);
    AUTO_FREE char *messages = log_capture_end(&capture);
    log_forward(messages);
    if (r > 0) {
        command_print_help(command);
        return EXIT_SUCCESS;
    }
    if (r < 0)
        setup.failure = *messages ? messages : "gym acp has wrong arguments; see `gym acp --help`";
    setup.only_dir = run.options.only_dir;
    setup.one_session = run.options.session.name || run.options.session.dir;
    return acp_serve(&setup);
}

const struct command ACP_COMMAND = {
    .name = "acp",
    .summary = "opencode in a sandbox, as an editor's agent",
    .usage =
        "Usage: gym acp [OPTIONS]\n"
        "\n"
        "Runs opencode in a sandbox, for an editor that speaks the Agent Client Protocol on\n"
        "standard input and output. There is no time limit unless you set one.\n" RUN_HELP_SESSION,
    .options = RUN_OPTIONS,
    .notes = RUN_HELP_EXIT_STATUS,
    .examples = "  gym acp\n"
                "  gym acp -C ~/src/app -n app --allow-host npm\n",
    .run = serve,
};
