#include "cmd/review_command.h"

#include "git/repository.h"
#include "lib/log.h"
#include "review/changes/review.h"
#include "review/history/history.h"
#include "review/merge/review_lock.h"
#include "session/moved_project.h"

const struct option SESSION_DIR_OPTIONS[] = {
    {NULL, "--session-dir", "DIR", "the session, by its directory",
     OPTION_ONCE(struct review_args, choice.dir)},
    {"-C", NULL, "DIR", "run as if started in DIR", REVIEW_FIELD(typed_dir)},
    {0},
};

const struct option SESSION_OPTIONS[] = {
    {"-n", "--name", "NAME", "the session; by default the project's newest one with changes",
     OPTION_ONCE(struct review_args, choice.name)},
    {.include = SESSION_DIR_OPTIONS},
    {0},
};

const struct option CURRENT_SESSION_OPTIONS[] = {
    {"-n", "--name", "NAME", "the session; by default the project's running one, or its newest",
     OPTION_ONCE(struct review_args, choice.name)},
    {.include = SESSION_DIR_OPTIONS},
    {0},
};

const struct option HISTORY_SESSION_OPTIONS[] = {
    {"-n", "--name", "NAME",
     "the session; by default the project's running one, or the last to change",
     OPTION_ONCE(struct review_args, choice.name)},
    {.include = SESSION_DIR_OPTIONS},
    {0},
};

const struct option RANGE_OPTIONS[] = {
    {NULL, "--from", "CHECKPOINT", "only what has changed since then; 0 is the start",
     OPTION_ONCE(struct review_args, from)},
    {NULL, "--to", "CHECKPOINT", "only what had changed by then",
     OPTION_ONCE(struct review_args, to)},
    {0},
};

int review_of_args(const struct review_args *args, struct review *review)
{
    uint64_t from = 0;
    uint64_t to = CHECKPOINT_NOW;

    if (args->other)
        return review_between(args->other, CHECKPOINT_NOW, args->session, CHECKPOINT_NOW, review);
    if (!args->from && !args->to)
        return review_full(args->session, review);
    int r = args->from ? checkpoint_find(args->session, args->from, &from) : 0;
    if (r == 0 && args->to)
        r = checkpoint_find(args->session, args->to, &to);
    return r ?: review_between(args->session, from, args->session, to, review);
}

static void review_args_clear(struct review_args *args)
{
    session_release(&args->session);
    session_release(&args->other);
    free(args->dir);
    settings_flags_clear(&args->settings);
    vec_clear(&args->paths);
    vec_clear(&args->forget);
}

static bool names_session(const struct review_args *args)
{
    return args->choice.name || args->choice.dir;
}

static int take_operand(const struct review_action *action, struct review_args *args)
{
    if (!action->operand)
        return 0;
    args->operand = vec_at(&args->paths, 0);
    if (!args->operand || !*args->operand)
        return fail(-EINVAL, "%s is missing", action->operand);
    vec_remove(&args->paths, args->operand);
    return 0;
}

static int check_args(const struct review_action *action, const struct review_args *args)
{
    AUTO_FREE char *session_dir = NULL;

    VEC_EACH (const char *, path, &args->paths) {
        if (!action->takes_paths)
            return fail(-EINVAL, "unexpected argument '%s'%s", path,
                        action->session_use == NO_SESSION ? "" : "; name a session with -n");
        /* An empty path is most likely an unset variable, and must not mean "everything". */
        if (!*path)
            return fail(-EINVAL, "an empty PATH names nothing; use . for the current directory");
    }
    if (args->all && (names_session(args) || args->paths.count > 0))
        return fail(-EINVAL,
                    "--all means every session of the project, so it takes no name or PATH");
    if (args->json && args->patch)
        return fail(-EINVAL, "-p asks questions, and --json is for scripts; give only one");
    if (args->against && (args->from || args->to))
        return fail(-EINVAL, "--against compares two sessions as they are now; leave out --from "
                             "and --to, or fork a checkpoint first");
    if (args->stat && args->name_status)
        return fail(-EINVAL, "give --stat or --name-status, not both");
    if (args->tool && (args->stat || args->name_status || args->diff.ignores_space ||
                       args->diff.by_words || args->diff.context))
        return fail(-EINVAL, "--tool compares the files itself; put its options in its command");
    return names_session(args) ? session_locate(&args->choice, &session_dir) : 0;
}

/* The shell may still be in a project that was removed. A named session can do without that. */
static const char *starting_dir(const struct review_args *args)
{
    AUTO_FREE char *current = getcwd(NULL, 0);

    return !current && names_session(args) && args->paths.count == 0 ? "/" : args->typed_dir;
}

static int open_other(struct review_args *args)
{
    const struct session_choice choice = {.name = args->against};
    AUTO_FREE char *dir = NULL;

    sessions_follow_project(&choice, args->dir);
    int r = session_locate(&choice, &dir) ?: session_open(dir, &args->other);
    if (r < 0)
        return r;
    if (strcmp(args->other->project, args->session->project) != 0)
        return fail(-EINVAL, "sessions %s and %s belong to different projects; name two of one",
                    args->session->name, args->other->name);
    /* Without -n, the newest session may be that very one. */
    if (strcmp(args->other->dir, args->session->dir) == 0)
        return fail(-EINVAL, "that compares session %s with itself; name the other one with -n",
                    args->session->name);
    recover_pending_merge(dir);
    session_finish_rewind(args->other);
    return 0;
}

static int open_session(const struct review_action *action, struct review_args *args)
{
    struct session_choice choice = args->choice;
    AUTO_FREE char *located = NULL;
    unsigned seq = io_error_seq();
    int r = project_find(starting_dir(args), true, &args->dir);

    if (r < 0)
        return r;
    sessions_follow_project(&args->choice, args->dir);
    if (action->session_use == FINDS_SESSION || args->all)
        return 0;
    int (*locate)(const char *, char **) =
        args->from || args->to ? session_locate_last_written : action->locate;
    if (locate && !names_session(args)) {
        r = locate(args->dir, &located);
        if (r < 0)
            return r;
        choice.dir = located;
    }
    r = session_choose(&choice, args->dir, action->ambiguity, args->ignored, &args->session);
    if (r < 0)
        return r;
    /* A session that could not be read was passed over, and may be the one that is meant. */
    r = io_error_since(seq);
    if (r < 0)
        return fail_errno(r, "cannot tell which session is meant");
    session_leave_view(args->session, &args->dir);
    recover_pending_merge(args->session->dir);
    session_finish_rewind(args->session);
    return args->against ? open_other(args) : 0;
}

int review_command_run(const struct command *command, char **words)
{
    const struct review_action *action = command->data;
    AUTO(review_args_clear) struct review_args args = {.typed_dir = "."};
    int r = options_parse(command->options, words, &args, &args.paths, "");

    if (r > 0) {
        command_print_help(command);
        return EXIT_SUCCESS;
    }
    if (r < 0 || take_operand(action, &args) < 0 || check_args(action, &args) < 0) {
        fprintf(stderr, "See `gym %s --help`.\n", command->name);
        return EXIT_USAGE;
    }
    r = action->session_use == NO_SESSION ? 0 : open_session(action, &args);
    if (r == 0)
        r = action->run(&args);
    /* As with diff(1), a failure must not look like a difference. */
    if (args.exit_code)
        return r < 0 || fflush(stdout) != 0 ? EXIT_USAGE : r;
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
